import assert from 'node:assert/strict';
import { test } from 'node:test';
import { browserClientSize, bundleSize } from '../../bench/bundle-size.js';

test('a minified server for stdio and HTTP is under 165 KB', async (t) => {
  const bytes = await bundleSize('mcpwright', false);
  t.diagnostic(`${bytes} bytes`);
  assert.ok(bytes > 40_000 && bytes <= 165_000, `${bytes} bytes`);
});

test('a minified browser client with tasks() is under 90 KB', async (t) => {
  const bytes = await browserClientSize(false);
  t.diagnostic(`${bytes} bytes`);
  assert.ok(bytes > 40_000 && bytes <= 90_000, `${bytes} bytes`);
});
