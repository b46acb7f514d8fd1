import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

export default tseslint.config(
  { ignores: ['dist/', 'generated/', '**/generated/', '.tmp/', 'schema/.cache/'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: {
      eqeqeq: ['error', 'smart'],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: [
      'generator/**/*.ts',
      'cli/**/*.ts',
      'runtime/**/*.ts',
      'bridge/**/*.ts',
      'agents/**/*.ts',
      'scripts/**/*.ts',
    ],
    rules: { '@typescript-eslint/explicit-module-boundary-types': 'error' },
  },
  {
    // Every call runs this code. The comment in runtime/server/plain-context.ts says what such an assignment costs.
    files: ['runtime/server/*.ts', 'runtime/server/features/*.ts', 'runtime/client/**/*.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'AssignmentExpression[left.type="MemberExpression"] > :function.right',
          message: 'V8 allocates a function that is assigned straight to a property in the old heap.',
        },
      ],
    },
  },
);
