import { Basket, totalPrice } from './prices';

declare const require: (name: string) => { audit(): void };
declare const setTimeout: (callback: () => void, ms: number) => void;

const basket: Basket = { items: 1e8, currency: 'EUR' };

function checkOut(): void {
  totalPrice(basket); // blocks: checkOut
  setTimeout(review, 15);
}

function review(): void {
  require('auditor').audit(); // blocks: review
}

setTimeout(checkOut, 15);
