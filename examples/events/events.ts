import { defineEvent } from 'mcpwright/events';
import { z } from 'zod';

const severity = z.enum(['P1', 'P2', 'P3']);

/** The server and its clients share this definition, which types both. */
export const incidentCreated = defineEvent({
  name: 'incident.created',
  description: 'An incident has been opened.',
  input: z.object({ severity: severity.optional() }),
  payload: z.object({ title: z.string(), severity }),
});
