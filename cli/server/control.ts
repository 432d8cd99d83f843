// How commands find and stop the server of a data folder: one line each way over a loopback socket.
// A command keeps its socket open while it runs, so the server knows that it has a client, and the command
// knows when the server has gone. Nothing depends on a saved process id, which could be another program's.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { LOOPBACK } from '../embedded/ports.js';
import type { DataFolder } from './data-folder.js';
import type { Profile } from './profile.js';

const ANSWER_WITHIN_MS = 15_000;

/** `yield` stops only a background server that nothing else is using. */
export type Verb = 'use' | 'stop' | 'yield';

export interface ServerInfo {
  url: string;
  key: string;
  background: boolean;
  hasWorker: boolean;
  profile: Profile;
}

export interface Contact extends ServerInfo {
  stopping: boolean;
  /** Until this is called or the command ends, the server counts it as a client. */
  hangUp(): void;
  /** Settles when the server's process has ended. */
  gone(): Promise<void>;
}

export interface Control {
  /** False once the data folder has been removed or replaced. */
  isListed: () => boolean;
  /** Takes no more clients. Sockets stay open until the process ends. */
  close: () => void;
}

/** Acts on a verb, and says whether the server is now stopping. */
type Obey = (verb: Verb, client: Socket) => Promise<boolean>;

export async function openControl(folder: DataFolder, info: ServerInfo, obey: Obey): Promise<Control> {
  const token = randomUUID();
  const server = createServer((socket) => {
    socket.on('error', () => {});
    socket.once('data', (line) => {
      const [given, verb] = line.toString().trim().split(' ');
      if (given !== token) return void socket.destroy();
      void obey(verb as Verb, socket).then((stopping) =>
        socket.write(`${JSON.stringify({ ...info, token, stopping })}\n`),
      );
    });
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  folder.write('server.json', { pid: process.pid, port: (server.address() as AddressInfo).port, token });
  return {
    isListed: () => folder.read('server.json')?.token === token,
    close: () => {
      folder.remove('server.json');
      server.close();
    },
  };
}

function mayBeAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** `undefined` when no server is ready on the folder. */
export async function contact(folder: DataFolder, verb: Verb): Promise<Contact | undefined> {
  const note = folder.read('server.json');
  if (!note || !mayBeAlive(note.pid)) return undefined;
  const socket = connect(note.port, LOOPBACK).on('error', () => {});
  const closed = new Promise<void>((resolve) => socket.once('close', () => resolve()));
  socket.setTimeout(ANSWER_WITHIN_MS, () => socket.destroy()).write(`${note.token} ${verb}\n`);
  const lines = createInterface(socket).on('error', () => {});
  const answer = await Promise.race([new Promise<string>((resolve) => lines.once('line', resolve)), closed]);
  if (!answer?.includes(`"token":"${note.token}"`)) return void socket.destroy();

  socket.setTimeout(0).unref();
  return {
    ...(JSON.parse(answer) as ServerInfo & { stopping: boolean }),
    hangUp: () => socket.destroy(),
    gone: () => {
      socket.ref();
      return closed;
    },
  };
}
