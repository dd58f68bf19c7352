// Types and comments push the lines of the original away from those of what is generated.
export interface Basket {
  items: number;
  currency: string;
}

export function totalPrice(basket: Basket): void {
  for (let i = 0; i < basket.items; i++); // blocks: totalPrice
}
