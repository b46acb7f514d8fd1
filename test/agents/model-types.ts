// This file is compiled and never run. It hands our shapes to each package, and theirs to us, without a cast.
import type Anthropic from '@anthropic-ai/sdk';
import { generateText, streamText, ToolLoopAgent, type LanguageModel, type ToolSet } from 'ai';
import { aiTools, anthropicTools, openaiChatTools, openaiTools } from 'mcpwright/agents';
import type { Client } from 'mcpwright/client';
import type OpenAI from 'openai';

declare const client: Client;
declare const model: LanguageModel;
declare const message: Anthropic.Message;
declare const betaMessage: Anthropic.Beta.BetaMessage;
declare const response: OpenAI.Responses.Response;
declare const completion: OpenAI.ChatCompletionMessage;

const tools = await aiTools(client);
tools satisfies ToolSet;
await generateText({ model, tools, prompt: '' });
streamText({ model, tools, prompt: '' });
new ToolLoopAgent({ model, tools: { ...tools, risky: { ...tools.risky!, needsApproval: true } } });

const anthropic = await anthropicTools(client);
anthropic.tools satisfies Anthropic.Tool[];
anthropic.tools satisfies Anthropic.Beta.BetaTool[];
(await anthropic.run(message.content)) satisfies Anthropic.ToolResultBlockParam[];
(await anthropic.run(betaMessage.content)) satisfies Anthropic.Beta.BetaToolResultBlockParam[];

const responses = await openaiTools(client);
responses.tools satisfies OpenAI.Responses.FunctionTool[];
(await responses.run(response.output)) satisfies OpenAI.Responses.ResponseInputItem.FunctionCallOutput[];

const chat = await openaiChatTools(client);
chat.tools satisfies OpenAI.ChatCompletionFunctionTool[];
(await chat.run(completion.tool_calls)) satisfies OpenAI.ChatCompletionMessageParam[];

// @ts-expect-error -- The two APIs of OpenAI take different shapes.
chat.tools satisfies OpenAI.Responses.FunctionTool[];
