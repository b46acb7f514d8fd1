import { Client, httpTransport } from 'mcpwright/client';
import { serveHttp } from 'mcpwright/node';
import { getSkill, listSkills, SkillVerificationError } from 'mcpwright/skills';
import { server } from './server.js';

const { url, close } = await serveHttp(server);
const client = new Client({ name: 'desk', version: '1.0.0', transport: httpTransport(url) });

console.log('What a model chooses from. No file has been read yet:');
for await (const { name, description } of listSkills(client)) console.log(`  ${name}: ${description}`);

const refunds = await getSkill(client, 'skill://refunds/SKILL.md');
console.log(`The user's approval would be stored with ${await refunds.fingerprint()}`);

console.log((await refunds.load()).body);
console.log('The policy:', (await refunds.read('references/policy.md')).text?.trim());
console.log('The templates:', await refunds.readDirectory('templates'));

try {
  await refunds.read('../shipping/rates.csv');
} catch (error) {
  if (!(error instanceof SkillVerificationError)) throw error;
  console.log(`Refused as ${error.reason}: ${error.message}`);
}

await client.close();
await close();
