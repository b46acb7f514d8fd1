import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import ts from 'typescript';
import { ROOT } from '../generator/support.js';

test("the tools and results have the types of ai, OpenAI's SDK and Anthropic's", () => {
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT);
  const file = join(ROOT, 'test/agents/model-types.ts');
  const program = ts.createProgram([file], options);
  const problems = program.getSemanticDiagnostics(program.getSourceFile(file));
  assert.equal(ts.formatDiagnostics(problems, ts.createCompilerHost(options)), '');
});
