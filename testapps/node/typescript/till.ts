// Blocks once for each order. It starts too quickly to be sampled, so its map is first needed in the first block.
import { totalPrice } from './prices';

declare const process: { on(event: string, listener: () => void): void };

function serve(): void {
  totalPrice({ items: 1e8, currency: 'EUR' });
}

process.on('order', serve);
