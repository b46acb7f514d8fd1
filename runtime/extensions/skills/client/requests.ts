// The extension's requests. Each is sent only once the server has been seen to declare it.
import * as codecs from '../../../../generated/extensions/skills/codecs.js';
import {
  EXTENSION_ID,
  GetSkillRequest,
  ListSkillsRequest,
  ReadResourceDirectoryRequest,
  type ListSkillsResult,
  type Skill,
  type SkillsExtensionCapability,
} from '../../../../generated/extensions/skills/index.js';
import { codec } from '../../../../generated/support.js';
import { inheritedOptions } from '../../../client/extension.js';
import type { CallOptions, Client } from '../../../client/index.js';
import { LocalError, type Resource } from '../../../index.js';
import { isObject } from '../../../util/json.js';
import { quote } from '../../../util/text.js';
import { decodeName } from '../paths.js';

async function settingsOf(
  client: Client,
  options: CallOptions,
): Promise<SkillsExtensionCapability | undefined> {
  const { capabilities } = await client.discover({ ...inheritedOptions(options), fresh: options.fresh });
  const settings: unknown = capabilities.extensions?.[EXTENSION_ID];
  return codecs.SkillsExtensionCapability.is(settings) ? settings : undefined;
}

/** Yields entries that have not been checked, so that one of the wrong shape does not fail its page. */
export async function* listEntries(client: Client, options: CallOptions): AsyncIterable<Skill> {
  const result = codec<ListSkillsResult>((page) =>
    codecs.ListSkillsResult.check(
      isObject(page) && Array.isArray(page.skills) ? { ...page, skills: [] } : page,
    ),
  );
  if (await settingsOf(client, options))
    yield* client.paginate({ ...ListSkillsRequest, result } as const, {}, options);
}

export async function getEntry(client: Client, uri: string, options: CallOptions): Promise<Skill> {
  if (!(await settingsOf(client, options)))
    throw new LocalError('unsupported', `The server does not declare the extension ${EXTENSION_ID}.`);
  const { skill } = await client.request(GetSkillRequest, { uri }, options);
  if (decodeName(skill.uri).normalize() === decodeName(uri).normalize()) return skill;
  throw new LocalError(
    'invalid-response',
    `The server sent the skill ${quote(skill.uri)} for ${quote(uri)}.`,
  );
}

/**
 * Walks what a directory on the server holds now. That may be more than a skill's manifest has, so use
 * `skill.readDirectory` for what a model sees of a skill.
 *
 * @throws A `LocalError` with the code `unsupported` if the server does not declare `directoryRead`.
 * @example
 * for await (const child of readDirectory(client, 'skill://acme/billing')) console.log(child.name);
 */
export async function* readDirectory(
  client: Client,
  uri: string,
  options: CallOptions = {},
): AsyncIterable<Resource> {
  if (!(await settingsOf(client, options))?.directoryRead)
    throw new LocalError('unsupported', `The server does not declare directoryRead for ${EXTENSION_ID}.`);
  yield* client.paginate(ReadResourceDirectoryRequest, { uri }, options);
}
