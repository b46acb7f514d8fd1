import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, sep } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { readConfig } from 'mcpwright/agents';
import { scratch } from '../generator/support.js';

/** Saves a file in a new project, and returns the project's folder and the file's path. */
function save(name, content, folder = scratch()) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content.constructor === Object ? JSON.stringify(content, null, 2) : content);
  return { folder, path };
}

const one = (entry, env = {}) => readConfig({ mcpServers: { it: entry } }, { env })[0];
const byName = (entries) => Object.fromEntries(entries.map((entry) => [entry.name, entry]));

test('a file gives the same with comments, trailing commas, a BOM and any line ends', () => {
  const { folder, path } = save('clean.json', {
    mcpServers: { files: { command: 'node', args: ['a//b', '/*c*/'] } },
  });
  const text =
    '\ufeff// The "team\n{\n\t"mcpServers": { /* ours */\n"files": { "command": "node", "args": ["a//b", "/*c*/",], },\n},\n}';
  for (const end of ['\n', '\r\n', '\r']) {
    const untidy = save('untidy.json', text.replaceAll('\n', end), folder);
    assert.deepEqual(readConfig(pathToFileURL(untidy.path)), readConfig(path));
  }
  assert.deepEqual(readConfig(path)[0].args, ['a//b', '/*c*/']);
});

test("VS Code's form, with its inputs, its variables and an env file", () => {
  const { folder, path } = save('.vscode/mcp.json', {
    inputs: [
      { type: 'promptString', id: 'api-key', password: true },
      { type: 'promptString', id: 'region', default: 'eu' },
    ],
    servers: {
      local: {
        type: 'stdio',
        command: '~/bin/server',
        args: ['${workspaceFolder}${/}data', '${workspaceFolderBasename}', '${userHome}', '${input:region}'],
        env: { KEY: '${input:api-key}', B: '${env:B(x86)}', GONE: null, DEBUG: true },
        envFile: '${workspaceFolder}/.env',
        dev: { watch: 'src/**' },
      },
      asks: { type: 'http', url: 'https://example.com/mcp', headers: { A: '${input:other key}' } },
    },
  });
  save('.env', '\ufeff# note\r\n \r\n  # more\r\nA=1\r\n  # C=3\r\nexport B="from the file"\r\n', folder);
  const { local, asks } = byName(readConfig(path, { env: { MCP_INPUT_API_KEY: 'k', 'B(x86)': 'b' } }));
  assert.equal(local.command, `${homedir()}/bin/server`);
  assert.deepEqual(local.args, [`${folder}${sep}data`, basename(folder), homedir(), 'eu']);
  assert.deepEqual(local.env, { A: '1', B: 'b', KEY: 'k', GONE: undefined, DEBUG: 'true' });
  assert.equal(local.cwd, folder);
  assert.equal(
    asks.error.message,
    'The input "other key" has no value. Set the variable MCP_INPUT_OTHER_KEY.',
  );
});

test('an env file gives the same with any line ends, and a line that is no setting is named', () => {
  const read = (text) => one({ command: 'x', envFile: save('.env', text).path });
  const text = String.raw`EMPTY= 
A = one two	# a note
  # it="s
B="2"

export  C='#3'
KEY="first
  # second\nthird" # a note
JSON={"a": "b"}
QUOTED="a\"b"
PATHS="C:\tools\"
NONE= # a note
YAML: 4
# D=5`;
  for (const end of ['\n', '\r\n', '\r']) {
    assert.deepEqual(read(text.replaceAll('\n', end)).env, {
      ...{ EMPTY: '', A: 'one two', B: '2', C: '#3', KEY: 'first\n  # second\nthird', JSON: '{"a": "b"}' },
      ...{ QUOTED: 'a"b', PATHS: 'C:\\tools\\', NONE: '', YAML: '4' },
    });
  }
  for (const line of ['hunter2', 'KEY=pa#hunter2', 'KEY=pa"#hunter2', 'KEY="hunter2', '=hunter2']) {
    const { message } = read(`A=1\n${line}\nB=2`).error;
    assert.match(message, /"envFile" cannot be read\. Line 2 must be NAME=value/);
    assert.doesNotMatch(message, /hunter2/);
  }
});

test("Gemini CLI's form, with bare variables, milliseconds and its lists of servers", () => {
  const { folder, path } = save('.gemini/settings.json', {
    ui: { theme: 'dark' },
    mcp: { allowed: ['local', 'remote', 'both'], excluded: ['both'] },
    mcpServers: {
      local: {
        command: 'node',
        args: ['$DIR/x', '$UNSET'],
        cwd: './tools',
        timeout: 3000,
        includeTools: ['a'],
      },
      remote: { httpUrl: 'https://example.com/mcp', url: 'https://example.com/sse', excludeTools: ['b'] },
      both: { command: 'node' },
      unlisted: { command: 'node' },
    },
  });
  const { local, remote, both, unlisted } = byName(readConfig(path, { env: { DIR: '/d' } }));
  assert.deepEqual(
    [local.args, local.cwd, local.timeoutMs, local.includeTools],
    [['/d/x', '$UNSET'], join(folder, 'tools'), 3000, ['a']],
  );
  assert.deepEqual([remote.url, remote.excludeTools], ['https://example.com/mcp', ['b']]);
  assert.deepEqual([both.type, unlisted.type], ['disabled', 'disabled']);
});

test("the other hosts' spellings", () => {
  const url = 'https://example.com/mcp';
  for (const type of ['http', 'streamable-http', 'streamableHttp', undefined])
    assert.equal(one({ type, url, alwaysAllow: ['x'] }).type, 'http');
  assert.equal(one({ serverUrl: url }).url, url);
  assert.equal(one({ type: 'local', command: 'node', tools: ['*'] }).includeTools, undefined);
  assert.deepEqual(one({ command: 'node', tools: ['a'] }).includeTools, ['a']);
  assert.deepEqual(one({ command: 'node', disabledTools: ['a'] }).excludeTools, ['a']);
  assert.deepEqual(one({ command: 'node', disabledTools: ['*'] }).includeTools, []);
  assert.deepEqual(
    [60, 30_000].map((timeout) => one({ url, timeout }).timeoutMs),
    [60_000, 30_000],
  );
  for (const off of [{ disabled: true }, { enabled: false }])
    assert.equal(one({ command: '${UNSET}', ...off }).type, 'disabled');
  const servers = { it: { command: 'node' } };
  for (const config of [{ servers }, { mcp: { servers } }, { context_servers: servers }])
    assert.deepEqual(readConfig(config), readConfig({ mcpServers: servers }));

  const claude = one({ url, oauth: { clientId: 'c', callbackPort: 8080, scopes: 'a b' } }).oauth;
  assert.deepEqual(
    [claude.clientId, claude.redirectUri, claude.scopes],
    ['c', 'http://localhost:8080/callback', ['a', 'b']],
  );
  const auth = { CLIENT_ID: 'c', CLIENT_SECRET: '${env:S}', issuer: 'https://login.example.com' };
  assert.equal(one({ url, auth }, { S: 's' }).oauth.clientSecret, 's');
});

test('variables are filled in once, and what belongs to a shell stays', () => {
  const env = { A: 'a', EMPTY: '', TRICKY: '${A} $& $A' };
  const cases = {
    '${A}/${env:A}': 'a/a',
    '${NO:-x:y}|${EMPTY:-x}|${A:-x}|${NO:-}|${EMPTY}': 'x:y|x|a||',
    '${NO:-${A}}': 'a',
    '${TRICKY}': '${A} $& $A',
    'echo $A ${1} ${name%.txt} pa$$word ${': 'echo $A ${1} ${name%.txt} pa$$word ${',
  };
  assert.deepEqual(one({ command: 'sh', args: Object.keys(cases) }, env).args, Object.values(cases));
  const headers = { Authorization: 'Bearer $A', Price: 'US$A', Kept: '${TRICKY}' };
  assert.deepEqual(one({ url: 'https://${A}.example.com', headers }, env).headers, {
    authorization: 'Bearer a',
    price: 'US$A',
    kept: '${A} $& $A',
  });
});

test("an argument that names one of the server's own variables is left for the server to fill in", () => {
  const entry = { command: 'npx', args: ['Authorization:${AUTH}'], env: { AUTH: 'Bearer its-own' } };
  for (const env of [{}, { AUTH: 'for another service' }]) assert.deepEqual(one(entry, env).args, entry.args);
  assert.deepEqual(one({ ...entry, env: { AUTH: '${AUTH}' } }, { AUTH: 'x' }).args, ['Authorization:x']);
});

test('numbers keep their digits', () => {
  const text = '{"servers":{"a":{"command":"x","args":[812345678901234567,3.10],"env":{"PORT":80}}}}';
  const [{ args, env }] = readConfig(save('mcp.json', text).path);
  assert.deepEqual([args, env], [['812345678901234567', '3.10'], { PORT: '80' }]);
});

test("in a user's own config, the workspace is the current folder", (t) => {
  const [home, before] = [scratch(), process.env.HOME];
  process.env.HOME = home;
  t.after(() => (process.env.HOME = before));
  const config = { servers: { a: { command: 'x', args: ['${workspaceFolder}'] } } };
  for (const name of ['.cursor/mcp.json', '.claude.json', '.config/Code/User/mcp.json'])
    assert.deepEqual(readConfig(save(name, config, home).path)[0].args, [process.cwd()]);
  assert.deepEqual(readConfig(save('shop/.mcp.json', config, home).path)[0].args, [join(home, 'shop')]);
});

test('a bad entry says what is wrong, repeats no secret, and spares the rest', () => {
  const url = 'https://example.com/mcp';
  const cases = [
    ['npx hunter2', /must be an object/],
    [{}, /needs a "command" or a "url"/],
    [{ command: 'x', url }, /both a "command" and a "url"/],
    [{ type: 'stdio', url }, /needs a "command"\./],
    [{ command: ['x', 'hunter2'] }, /"command" must be text/],
    [{ command: 'x', args: '--key hunter2' }, /"args" must be a list/],
    [{ command: 'x', env: { KEY: ['hunter2'] } }, /"KEY" must be text/],
    [{ command: 'x', env: { KEY: '${constructor}' } }, /variable constructor is not set/],
    [{ command: 'x', env: { KEY: '$UNSET' } }, /variable UNSET is not set/],
    [{ command: 'x', args: ['${command:pick}'] }, /Only its host can fill in/],
    [{ command: 'x', envFile: 'no-such.env' }, /"envFile" cannot be read.*no-such\.env/],
    [{ command: 'x', disabled: 'true' }, /"disabled" must be true or false/],
    [{ command: 'x', sandboxEnabled: true }, /sandbox/],
    [{ command: 'x', timeout: 'soon' }, /"timeout" must be a number/],
    [{ type: 'sse', url }, /"sse" is not supported.*\/mcp/],
    [{ url: 'example.com/hunter2' }, /begins with https/],
    [{ url: 'https://me:hunter2@example.com' }, /no user name or password/],
    [{ url, headers: { 'Authorization: hunter2': '' } }, /HTTP forbids/],
    [{ url, headers: { Authorization: 'Bearer ${EMPTY}' } }, /no credential after "Bearer"/],
    [{ url, headers: { A: 'hunter2', a: 'b' } }, /header "a" twice/],
    [{ url, headersHelper: 'print hunter2' }, /"headersHelper" is not supported/],
    [{ url, oauth: { clientId: 'c', clientSecret: 'hunter2' } }, /"issuer"/],
  ];
  for (const [bad, expected] of cases) {
    const [first, second] = readConfig({ mcpServers: { bad, good: { url } } }, { env: { EMPTY: '' } });
    assert.deepEqual([first.name, first.type, second.type], ['bad', 'invalid', 'http'], String(expected));
    assert.match(first.error.message, expected);
    assert.doesNotMatch(first.error.message, /hunter2/);
  }
});

test('a repeated key spoils its entry, and is ignored among unrelated settings', () => {
  const text = `{ "theme": 1, "theme": 2, "mcpServers": {
    "twice": { "command": "a" },
    "twice": { "command": "b" },
    "inside": { "command": "a", "env": { "K": "1", "K": "2" } },
    "shared": { "command": "a" },
    "__proto__": { "command": "a" }
  }, "servers": { "shared": { "command": "b" } } }`;
  assert.deepEqual(
    readConfig(save('mcp.json', text).path).map(({ name, error }) => [name, error?.message]),
    [
      ['twice', 'The key "twice" is repeated at line 3, column 5. Keep one of them.'],
      ['inside', 'The key "K" is repeated at line 4, column 52. Keep one of them.'],
      ['shared', 'Two sections have a server of this name.'],
      ['__proto__', undefined],
    ],
  );
});

test('a file that cannot be used is named, with the cause and the place', () => {
  const cases = [
    ['', /neither "mcpServers" nor "servers"/],
    ['{"mcpservers":{}}', /neither "mcpServers" nor "servers"/],
    ['{"mcpServers":[]}', /"mcpServers" must be an object/],
    ['{"mcpServers":{\n"a":{"env":{"K":"hunter2" "L":1}}}}', /comma expected at line 2, column 27/],
    ['{"mcpServers":{"a":{"command":"C:\\Tools\\hunter2"}}}', /each backslash of a path twice/],
    ['{"mcpServers":{},\n"mcpServers":{}}', /"mcpServers" is repeated at line 2/],
    [Buffer.from('\ufeff{"mcpServers":{}}', 'utf16le'), /Save it as UTF-8/],
    ['['.repeat(100_000), /more than 100 levels/],
  ];
  for (const [content, expected] of cases) {
    const { path } = save('mcp.json', content);
    assert.throws(
      () => readConfig(path),
      ({ message }) => message.includes(path) && expected.test(message) && !message.includes('hunter2'),
      String(expected),
    );
  }
  assert.throws(() => readConfig(join(scratch(), 'none.json')), /none\.json cannot be used.*ENOENT/);
  assert.throws(() => readConfig('{"mcpServers":{}}'), /not as JSON text/);
});

test('every server gets a distinct prefix, whatever the order', () => {
  const names = [
    'github',
    'My Files',
    'a.b',
    'a_b',
    '地图',
    '天气',
    'github.com/org/repo',
    'x'.repeat(200),
    '',
  ];
  const prefixes = (list) => {
    const entries = readConfig({ servers: Object.fromEntries(list.map((name) => [name, { command: 'x' }])) });
    return names.map((name) => byName(entries)[name].prefix);
  };
  const given = prefixes(names);
  assert.deepEqual(given, prefixes(names.toReversed()));
  assert.equal(new Set(given).size, names.length);
  for (const prefix of given) assert.match(prefix, /^[\w-]{1,64}$/);
  assert.deepEqual(
    [given[0], given[1], given[3], given[6]],
    ['github', 'My_Files', 'a_b', 'github_com_org_repo'],
  );
});
