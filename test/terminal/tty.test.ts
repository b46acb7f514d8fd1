import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { OLDER } from '../agents/support.js';
import { findProgram } from '../support/programs.js';
import { fixture, folder, tool } from '../typed-client/support.js';
import { until } from '../support/pair.js';
import { COMMAND, DESK, SLOWLY } from './support.js';

const { path, skip } = findProgram('tmux');

/** Runs the command on a real terminal of 70 columns, under a tmux server of its own. */
function terminal(t, words, pipe = '') {
  const home = mkdtempSync(join(tmpdir(), 'tmux-'));
  const tmux = (...args) =>
    execFileSync(path, ['-u', '-f', '/dev/null', '-S', join(home, 'socket'), ...args], { encoding: 'utf8' });
  tmux(
    'new-session',
    '-d',
    '-x',
    '70',
    '-y',
    '50',
    'sh',
    '-c',
    `"$@" ${pipe}; echo "exit $?"; read line`,
    'sh',
    process.execPath,
    ...COMMAND,
    ...words,
  );
  t.after(() => {
    tmux('kill-server');
    rmSync(home, { recursive: true });
  });
  const screen = () => tmux('capture-pane', '-p').trimEnd();
  const see = (pattern) =>
    until(() => pattern.test(screen()) && screen(), {
      ...SLOWLY,
      describe: () => `${pattern} on:\n${screen()}`,
    });
  return { see, answer: (prompt, ...keys) => see(prompt).then(() => tmux('send-keys', ...keys)) };
}

test('with a config, a question begins with the name of its server', { skip }, async (t) => {
  const config = join(folder, 'servers.json');
  writeFileSync(config, JSON.stringify({ mcpServers: { older: OLDER } }));
  const { see, answer } = terminal(t, ['call', 'older_ask', '--config', config]);
  await answer(/^A server asks: \[older\] Sure\?\nSend this\? \[yes\/no\]$/, 'n', 'Enter');
  await see(/decline\nexit 0$/);
});

test('a progress bar is drawn, and gives way to the result', { skip }, async (t) => {
  const gate = join(folder, 'gate');
  const { see } = terminal(t, ['call', 'work', `until=${gate}`, ...DESK]);
  assert.equal(await see(/%/), '[############------------]  50% Half\\u001b[2J way');
  writeFileSync(gate, '');
  assert.equal(await see(/exit/), 'Worked\nexit 0');
});

test(
  'a form is filled in, field by field, and asked again where an answer does not fit',
  { skip },
  async (t) => {
    const { see, answer } = terminal(t, ['call', 'book', ...DESK]);
    await answer(/^desk asks: Where to\?\n {2}City\\u001b\[2J:$/, 'Enter');
    await answer(/needs an answer.\n.*:$/, 'Z', 'Enter');
    await answer(/fewer than 2 characters.\n.*:$/, 'Zug', 'Enter');
    await answer(/nights \(whole number; default: 2\):$/, '12', 'Enter');
    await answer(/must be <= 9.\n.*:$/, 'Enter');
    await answer(/2\. Double\n {2}room:$/, '2', 'Enter');
    await answer(/meals.*:$/, '1, dinner', 'Enter');
    await answer(/pets \(y\/n; optional\):$/, 'Enter');
    await answer(/Send this\? \[yes\/no\/edit\]$/, 'y', 'Enter');
    const content = { city: 'Zug', nights: 2, room: 'd', meals: ['breakfast', 'dinner'] };
    assert.ok((await see(/exit 0/)).replaceAll('\n', '').includes(JSON.stringify(content)));
  },
);

test(
  "a task's question is put while the output goes into a pipe, and can be declined",
  { skip },
  async (t) => {
    const { see, answer } = terminal(t, ['call', 'book-later', ...DESK], '| cat');
    await answer(/City.*:$/, 'Zug', 'Enter', 'Enter', '1', 'Enter', 'Enter', 'Enter', 'no', 'Enter');
    assert.match((await see(/exit 0/)).replaceAll('\n', ''), /"content":.*\\"action\\":\\"decline\\"/);
  },
);

test('Ctrl-D cancels a question, and Ctrl-C the call', { skip }, async (t) => {
  for (const [key, end] of [
    ['C-d', /"action":"cancel"}\nexit 0$/],
    ['C-c', /Interrupted.\nexit 130$/],
  ]) {
    const { see, answer } = terminal(t, ['call', 'book', ...DESK]);
    await answer(/City.*:$/, key);
    assert.match(await see(/exit/), end);
  }
});

test('a page to visit is shown whole, with its real host', { skip }, async (t) => {
  const { see, answer } = terminal(t, ['call', 'pay', ...DESK]);
  await answer(
    /at xn--py-7kc\.example\.com:\n {2}https:\/\/xn--py-7kc\.example\.com\/now\n.*\[yes\/no\]$/,
    'y',
    'Enter',
  );
  assert.match(await see(/exit/), /accept\nexit 0$/);
});

test('results and tables are made to be read', { skip }, async (t) => {
  assert.equal(
    await terminal(t, ['call', 'add', 'a=1', 'b=2', ...DESK]).see(/exit/),
    '{\n  "sum": 3\n}\nexit 0',
  );
  assert.equal(
    await terminal(t, ['call', 'fail', ...DESK]).see(/exit/),
    'The tool failed: Out of stock\nexit 1',
  );
  const content = [
    { type: 'text', text: 'a\r\n\x1b[2Jb' },
    { type: 'image', mimeType: 'image/png', data: 'AAAA' },
  ];
  const { url } = await fixture(t, {
    tools: [{ ...tool('t'), description: '長'.repeat(99) }],
    call: () => ({ content }),
  });
  assert.equal(
    await terminal(t, ['call', 't', '--url', url]).see(/exit/),
    'a\n\\u001b[2Jb\n[image, image/png, 3 bytes; --json has the data]\nexit 0',
  );
  assert.match(await terminal(t, ['list', '--url', url]).see(/exit/), /\n\nTOOL.*\nt +長{26}…\nexit 0$/);
});
