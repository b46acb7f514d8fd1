// A stand-in for a model, so that the example needs no key. It calls one tool of each server, and reports what it got.
// In its place, use a real one, such as `anthropic(…)` from @ai-sdk/anthropic.
import { MockLanguageModelV3 } from 'ai/test';

const CALLS = [
  { toolName: 'orders_find', input: '{"id":7}' },
  { toolName: 'stock_find', input: '{"sku":"tea"}' },
  { toolName: 'handbook_read_text_file', input: '{"path":"delays.md"}' },
];
const NO_USAGE = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

export const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const parts = prompt.flatMap((message) => (message.role === 'tool' ? message.content : []));
    const results = parts.filter((part) => part.type === 'tool-result');
    const lines = results.map(({ toolName, output }) => {
      if (output.type !== 'text') throw new Error(`${toolName} gave ${JSON.stringify(output)}`);
      return `${toolName}: ${output.value.trim()}`;
    });
    const call = CALLS[results.length];
    return {
      content: [
        call
          ? { type: 'tool-call', toolCallId: call.toolName, ...call }
          : { type: 'text', text: lines.join('\n') },
      ],
      finishReason: { unified: call ? 'tool-calls' : 'stop', raw: undefined },
      usage: NO_USAGE,
      warnings: [],
    };
  },
});
