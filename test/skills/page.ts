import { Client, httpTransport } from 'mcpwright/client';
import { listSkills } from 'mcpwright/skills';

const client = new Client({
  name: 'page',
  version: '1.0.0',
  transport: httpTransport(`${location.origin}/mcp`),
});

globalThis.readSkills = async () => {
  const read = {};
  for await (const skill of listSkills(client))
    for (const path of skill.files) read[path] = [...(await skill.read(path)).bytes];
  return read;
};
