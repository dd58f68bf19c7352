// Everyday work for Bun and Deno: files, timers, a signal, a child, a worker and a loopback server.
/* global Bun, Deno */
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import process from 'node:process';
import { setTimeout as pause } from 'node:timers/promises';
import { Worker, isMainThread, parentPort } from 'node:worker_threads';

const hash = (data) => createHash('sha256').update(data).digest('hex');

function crunch() {
  let text = '';
  for (let i = 0; i < 10000; i++) text = hash(text);
  return text;
}

function serve(fetch) {
  const place = { hostname: '127.0.0.1', port: 0 };
  if (typeof Bun !== 'undefined') {
    const server = Bun.serve({ ...place, fetch });
    return { port: server.port, stop: () => server.stop(true) };
  }
  const server = Deno.serve({ ...place, onListen() {} }, fetch);
  return { port: server.addr.port, stop: () => server.shutdown() };
}

async function main() {
  await pause(20);
  await writeFile('data.txt', crunch().repeat(20000));
  console.log(execFileSync('wc', ['-c', 'data.txt'], { encoding: 'utf8' }).trim());
  console.log('child', (await once(spawn('sh', ['-c', 'cp data.txt copy.txt; exit 3']), 'exit'))[0]);

  const worker = new Worker(new URL(import.meta.url));
  console.log('worker', (await once(worker, 'message'))[0]);
  await worker.terminate();

  const server = serve(async (request) => new Response(hash(await request.text())));
  for (let i = 0; i < 5; i++) {
    const body = (await readFile('copy.txt', 'utf8')) + i;
    console.log(await (await fetch(`http://127.0.0.1:${server.port}/`, { method: 'POST', body })).text());
  }
  const signalled = once(process, 'SIGUSR2');
  process.kill(process.pid, 'SIGUSR2');
  await signalled;
  await server.stop();
  console.error('done');
}

if (isMainThread) await main();
else parentPort.postMessage(crunch());
