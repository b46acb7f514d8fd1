import { LocalError, MissingRequiredClientCapabilityError, ProtocolError } from 'mcpwright';
import type { ServerState } from 'mcpwright/agents';
import { OAuthError } from 'mcpwright/oauth';

/** The exit codes of the commands that talk to a server. Wrong usage is the same for every command. */
export const ExitCode = {
  toolError: 1,
  drift: 1,
  usage: 2,
  connection: 3,
  refused: 4,
  interrupted: 130,
} as const;

export interface Failure {
  message: string;
  exitCode: number;
}

const CREDENTIALS = 'Pass credentials with --header "Authorization: Bearer ...".';

/** Names the servers of a config that could not be used. Returns undefined if there is none. */
export function describeServers(servers: readonly ServerState[]): Failure | undefined {
  const failed = servers.filter(({ error }) => error);
  if (failed.length === 0) return undefined;
  return {
    message: `Could not use ${failed.map(({ name }) => JSON.stringify(name)).join(', ')}.`,
    exitCode: failed.every(({ status }) => status === 'invalid') ? ExitCode.usage : ExitCode.connection,
  };
}

/** Describes what went wrong between the command and the server. Returns undefined for any other error. */
export function describeFailure(error: unknown): Failure | undefined {
  if (error instanceof ProtocolError) {
    const asks =
      error instanceof MissingRequiredClientCapabilityError && error.message.includes('elicitation');
    const advice = asks ? '\nThe server has questions, and there is no terminal to put them to.' : '';
    const message = `The server refused the request with error ${error.code}: ${error.message}${advice}`;
    return { message, exitCode: ExitCode.refused };
  }
  if (error instanceof OAuthError) {
    const why = error.message.replace(
      /(`clientMetadataUrl` or )?`client`/,
      error.code === 'no-client' ? '--client-id and --issuer' : '--client-id',
    );
    return {
      message: `The server wants a login. ${why.replace(/\.?$/, '.')}\n${CREDENTIALS}`,
      exitCode: ExitCode.connection,
    };
  }
  if (!(error instanceof LocalError)) return undefined;
  const wasAnswered = ['invalid-response', 'unsupported', 'limit', 'aborted'].includes(error.code);
  return {
    message: error.message.replace(/\((idleT|t)imeoutMs\)/, '(--timeout)'),
    exitCode: wasAnswered ? ExitCode.refused : ExitCode.connection,
  };
}
