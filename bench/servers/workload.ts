import type { RequestListener } from 'node:http';
import { z } from 'zod';
import './meter.js';

export interface Basket {
  customer: string;
  items: { sku: string; quantity: number; price: number }[];
  note?: string | undefined;
}

export interface Quote {
  total: number;
  count: number;
}

export function price({ items }: Basket): Quote {
  return { total: items.reduce((sum, item) => sum + item.quantity * item.price, 0), count: items.length };
}

/** The tools that every server has, each with schemas of its own. */
export const tools = Array.from({ length: Number(process.env.TOOLS ?? 20) }, (_, index) => ({
  name: `quote_${index}`,
  description: `Prices a basket by price list ${index}.`,
  input: z.object({
    customer: z.string().describe('The customer number'),
    items: z.array(z.object({ sku: z.string(), quantity: z.number().int().positive(), price: z.number() })),
    note: z.string().optional(),
  }),
  output: z.object({ total: z.number(), count: z.number().int() }),
}));

export function resultOf(quote: Quote): {
  content: [{ type: 'text'; text: string }];
  structuredContent: { total: number; count: number };
} {
  return { content: [{ type: 'text', text: JSON.stringify(quote) }], structuredContent: quote };
}

export const onHttp = process.argv[2] === 'http';

/** Tells the benchmark where the server listens. */
export function announce(url: string): void {
  console.log(url);
}

export async function listen(listener: RequestListener): Promise<void> {
  const server = (await import('node:http')).createServer({ keepAliveTimeout: 60_000 }, listener);
  server.listen(0, '127.0.0.1', () =>
    announce(`http://127.0.0.1:${(server.address() as { port: number }).port}/mcp`),
  );
}
