// Turns this client's requests into an older server's, and that server's answers into this revision's.
import * as codecs from '../../generated/codecs.js';
import { decodeReceived, receivedError } from '../../runtime/client/extension.js';
import {
  COMPLETE,
  ErrorCode,
  LocalError,
  MetaKey,
  PROTOCOL_VERSION,
  ProtocolError,
  type DiscoverResult,
  type ElicitRequestParams,
  type ElicitResult,
  type Result,
} from '../../runtime/index.js';
import { quote } from '../../runtime/util/text.js';
import {
  membersOf,
  NEWEST_OLDER_REVISION,
  OLDER_REVISIONS,
  OlderCode,
  validMembers,
  type Json,
} from '../older.js';

/** The key in a discovery's `_meta` under which the bridge notes the revision that it translates from. */
const REVISION_KEY = 'mcpwright/revision';

/**
 * Returns the revision that a server really speaks. Through the bridge, every server seems to speak 2026-07-28.
 *
 * @example
 * console.log(revisionOf(await client.discover())); // 2025-11-25
 */
export function revisionOf(discovery: DiscoverResult): string {
  const noted = discovery._meta?.[REVISION_KEY];
  return OLDER_REVISIONS.find((revision) => revision === noted) ?? PROTOCOL_VERSION;
}

/**
 * Returns the params of `initialize`, from the `_meta` of the call that opens the session.
 *
 * @param isManual Such a call may be made for someone who takes no questions, and the next for someone who does.
 */
export function initializeParams(meta: Json, isManual: boolean): Json {
  const { elicitation, experimental, extensions } = membersOf(meta[MetaKey.clientCapabilities]);
  return {
    protocolVersion: NEWEST_OLDER_REVISION,
    capabilities: {
      elicitation: elicitation ?? (isManual ? { form: {}, url: {} } : undefined),
      experimental,
      extensions,
    },
    clientInfo: meta[MetaKey.clientInfo],
  };
}

/**
 * Returns the discovery that stands for a result of `initialize`.
 * @throws If the server chose a revision that the bridge does not know.
 */
export function discoveryFrom({
  protocolVersion,
  capabilities,
  serverInfo,
  instructions,
}: Result): DiscoverResult {
  if (typeof protocolVersion !== 'string')
    throw new LocalError('invalid-response', "The server's answer to the handshake names no revision.");
  if (!OLDER_REVISIONS.includes(protocolVersion))
    throw new LocalError(
      'unsupported',
      `The server speaks MCP ${quote(protocolVersion)}, which the bridge does not know.`,
    );
  const { logging, tasks, ...carried } = membersOf(capabilities);
  const identity = codecs.Implementation.is(serverInfo) && { [MetaKey.serverInfo]: serverInfo };
  return {
    resultType: COMPLETE,
    supportedVersions: [PROTOCOL_VERSION, protocolVersion],
    capabilities: validMembers(codecs.ServerCapabilities, carried),
    ...(typeof instructions === 'string' && { instructions }),
    _meta: { ...identity, [REVISION_KEY]: protocolVersion },
  };
}

const HANDSHAKE_KEYS: readonly string[] = [
  MetaKey.protocolVersion,
  MetaKey.clientInfo,
  MetaKey.clientCapabilities,
  MetaKey.logLevel,
];

/** Returns a request's params without what the handshake has said already, and without the members of rounds. */
export function olderParams({ _meta, inputResponses, requestState, ...params }: Json): Json {
  const kept = Object.entries(membersOf(_meta)).filter(([key]) => !HANDSHAKE_KEYS.includes(key));
  return kept.length > 0 ? { ...params, _meta: Object.fromEntries(kept) } : params;
}

export function newerError(error: unknown, { uri }: Json): unknown {
  if (!(error instanceof ProtocolError) || error.code !== OlderCode.ResourceNotFound || uri === undefined)
    return error;
  const data = { uri, ...membersOf(error.data) };
  return receivedError({ code: ErrorCode.InvalidParams, message: error.message, data });
}

export function newerQuestion(params: unknown): ElicitRequestParams {
  const { elicitationId, task, ...question } = membersOf(params);
  return decodeReceived(codecs.ElicitRequestParams, question, 'question');
}

/** In older revisions, the client fills in the defaults of the fields that its user left out. */
export function olderAnswer(question: ElicitRequestParams, answer: ElicitResult): ElicitResult {
  if (answer.action !== 'accept' || question.mode === 'url') return answer;
  const defaults = Object.entries(question.requestedSchema.properties).flatMap(([name, field]) =>
    field.default === undefined ? [] : [[name, field.default] as const],
  );
  return { ...answer, content: { ...Object.fromEntries(defaults), ...answer.content } };
}
