import type { ServeHttpOptions } from 'mcpwright/bridge';
import { bearerAuth, OAuthError } from 'mcpwright/oauth';
import type { ServerAuth } from 'mcpwright/server';
import { InputError } from '../../generator/input-error.js';
import { isLoopback } from '../../runtime/util/text.js';
import { presetFor } from '../terminal/login.js';

export interface HttpFlags {
  port?: string;
  host?: string;
  issuer?: string;
  resource?: string;
  audience?: string;
  scope?: string[];
  'allow-host'?: string[];
  'allow-origin'?: string[];
  'unsafe-no-auth'?: boolean;
}

const HEALTH_PATH = '/healthz';

function authFrom({ issuer, resource, audience, scope }: HttpFlags): ServerAuth | undefined {
  if (issuer === undefined || resource === undefined) return undefined;
  try {
    return bearerAuth({ issuer: presetFor(issuer), resource, audience, scopes: scope });
  } catch (error) {
    if (!(error instanceof OAuthError)) throw error;
    throw new InputError(error.message.replace(/`(issuer|resource|audience|scope)s?`/g, '--$1'));
  }
}

/** Returns the options of `serveHttp` that the flags stand for, or `undefined` if the gateway is to serve on stdio. */
export function httpOptionsFrom(flags: HttpFlags): ServeHttpOptions | undefined {
  const { port, host, resource, 'allow-host': allowedHosts, 'allow-origin': allowedOrigins } = flags;
  if (port === undefined) return undefined;
  if (!/^\d+$/.test(port) || Number(port) > 65_535)
    throw new InputError('--port must be a number from 0 to 65535.');
  const auth = authFrom(flags);
  // A proxy in front makes a loopback port public too, and the name that it passes on gives that away.
  const isPublic =
    (host !== undefined && host !== '::1' && !isLoopback(host)) ||
    allowedHosts !== undefined ||
    allowedOrigins?.includes('*');
  if (isPublic && !auth && !flags['unsafe-no-auth']) {
    throw new InputError(
      'Anyone who can reach the gateway could use its servers, with their credentials. Pass --issuer and --resource, or --unsafe-no-auth.',
    );
  }
  const path = resource === undefined ? undefined : new URL(resource).pathname;
  return { port: Number(port), host, path, auth, allowedHosts, allowedOrigins, healthPath: HEALTH_PATH };
}
