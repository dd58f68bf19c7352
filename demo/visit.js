// Visits the shop on the given port, and prints how long each answer took.
const { setTimeout: sleep } = require('node:timers/promises');

async function visit(path, body) {
  const start = performance.now();
  const response = await fetch(`http://127.0.0.1:${process.argv[2]}${path}`, { method: body ? 'POST' : 'GET', body });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  const answer = await response.text();
  return `  ${path.padEnd(12)}${(performance.now() - start).toFixed(0).padStart(5)} ms   ${answer}`;
}

async function main() {
  const products = Array.from({ length: 300_000 }, (_, id) => ({ id, name: `product ${id}`, tags: ['new', 'sale'] }));
  console.log(await visit('/'));
  console.log(await visit('/import', JSON.stringify(products)));
  console.log(await visit('/thumbnail'));
  console.log(await visit('/thumbnail'));

  const logins = Promise.all(Array.from({ length: 12 }, () => visit('/login')));
  await sleep(50);
  console.log(`${await visit('/')}, during 12 logins`);
  await logins;
}

main();
