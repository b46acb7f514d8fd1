/** The frontmatter of a skill that is built from data, which the other side's YAML parser must read back. */
export const NOTES = {
  name: 'notes',
  description: `Use when: "asked" # or not\n---\n${'and so on '.repeat(20)}`,
  metadata: { version: '1.0', 'com.example/on': 'yes' },
  tags: ['a', 2, { deep: null }],
};

/** The frontmatter of a dynamic skill. */
export const DAILY = { name: 'daily', description: 'The report of the day' };
