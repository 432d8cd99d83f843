import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Catalog } from '../../src/catalog/catalog.js';
import { pinnedCall, rootOf } from '../../src/definition/pins.js';
import type { Program } from '../../src/definition/workflow.js';
import { openStore } from '../../src/stores.js';
import { nodes } from './contracts.js';

const ID = '7c0e4a52-1d3b-4c6f-9a8e-2b5d7f9c1e30';
const leaf = (note: string, head = '') => `${head}description: ${note}\ntasks:\n  a: { uses: set }\n`;
const calls = (targets: string[], head = '') =>
  `${head}tasks:\n${targets.map((path, n) => `  t${n}: { uses: call, with: { path: ${path}, n: "\${{ 1 + 1 }}" } }\n`).join('')}`;
const noteOf = (program?: Program) => program && rootOf(program).workflow.description;

function folderWith(files: Record<string, string>) {
  const parent = mkdtempSync(join(tmpdir(), 'braid-catalog-'));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  const folder = join(parent, 'my flows');
  const write = (path: string, text: string | Buffer) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  };
  for (const [path, text] of Object.entries(files)) write(path, text);
  return { folder, write, catalog: new Catalog({ nodes, folder }) };
}

async function servedWith(files: Record<string, string>) {
  const { workflows: store, close } = await openStore(':memory:');
  onTestFinished(close);
  const warnings: string[] = [];
  const ignore = () => {};
  const log = { debug: ignore, info: ignore, error: ignore, warn: (_: object, text: string) => warnings.push(text) };
  const { folder, write } = folderWith({ '.keep': '', ...files });
  const owner = new Catalog({ nodes, store, folder, log });
  await owner.sync();
  return { folder, write, store, warnings, owner, worker: new Catalog({ nodes, store }) };
}

describe('pinning', () => {
  test('a target is a file relative to its caller, a name or a UUID', async () => {
    const { catalog, folder } = folderWith({
      'sub/main.yaml': calls(['../é.YML', 'named', ID.toUpperCase()]),
      ['é.YML'.normalize('NFD')]: leaf('by path'),
      'x/b.yaml': leaf('by name', 'name: named\n'),
      'c.yaml': leaf('by id', `id: ${ID}\n`),
    });
    const program = await catalog.pin(join(folder, 'sub/main.yaml'));
    const notes = Object.keys(rootOf(program).calls).map((target) => noteOf(pinnedCall(program, target)));
    expect(notes).toEqual(['by path', 'by name', 'by id']);
  });

  test('an edit is seen at once, and changes the keys of the callers but not their versions', async () => {
    const { catalog, write } = folderWith({ 'a.yaml': calls(['b']), 'b.yaml': leaf('n0') });
    const first = await catalog.pin('a');
    for (let n = 1; n < 10; n++) {
      write('b.yaml', leaf(`n${n}`));
      const program = await catalog.pin('a');
      expect(noteOf(pinnedCall(program, 'b'))).toBe(`n${n}`);
      expect(program.root).not.toBe(first.root);
      expect(rootOf(program).version).toBe(rootOf(first).version);
    }
    write('b.yaml', leaf('n0'));
    expect(await catalog.pin('a')).toEqual(first);
  });

  test('a file that is new or renamed is found by name with no sync', async () => {
    const { catalog, write } = folderWith({ 'a.yaml': leaf('a') });
    await catalog.pin('a');
    write('a.yaml', leaf('renamed', 'name: b\n'));
    expect(noteOf(await catalog.pin('b'))).toBe('renamed');
    await expect(catalog.pin('a')).rejects.toMatchObject({ code: 'WORKFLOW_NOT_FOUND', kind: 'not_found' });
  });

  test('recursion is refused with the chain, however each workflow is named', async () => {
    const { catalog } = folderWith({ 'a.yaml': calls(['b.yaml'], `id: ${ID}\n`), 'b.yaml': calls([ID]) });
    await expect(catalog.pin('a')).rejects.toMatchObject({
      code: 'RECURSIVE_CALL',
      message: expect.stringMatching(/^b\.yaml:2:.*a → b → a/),
    });
  });

  test('calls may be 32 deep, and a workflow that is reached many ways is loaded once', async () => {
    const level = (n: number) => [`w${n}.yaml`, calls([`w${n + 1}.yaml`, `./w${n + 1}.yaml`])];
    const { catalog } = folderWith({
      ...Object.fromEntries(Array.from({ length: 33 }, (_, n) => level(n))),
      'w33.yaml': leaf('end'),
    });
    expect(Object.keys((await catalog.pin('w1.yaml')).workflows)).toHaveLength(33);
    await expect(catalog.pin('w0.yaml')).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  });

  test('files that share a default name stay apart, and the name alone is not guessed at', async () => {
    const { catalog } = folderWith({ 'a/main.yaml': calls(['../b/main.yaml']), 'b/main.yaml': leaf('b') });
    expect(noteOf(pinnedCall(await catalog.pin('a/main.yaml'), '../b/main.yaml'))).toBe('b');
    expect(noteOf(await catalog.pin('main', { path: 'b/other.yaml' }))).toBe('b');
    await expect(catalog.pin('main')).rejects.toThrow('a/main.yaml, b/main.yaml');
  });

  test("a missing target has its caller's line and the nearest name", async () => {
    const { catalog } = folderWith({ 'a.yaml': calls(['charge', 'charg']), 'charge.yaml': leaf('c') });
    await expect(catalog.pin('a.yaml')).rejects.toMatchObject({
      code: 'WORKFLOW_NOT_FOUND',
      problems: [{ file: 'a.yaml', line: 3, message: expect.stringContaining('Did you mean "charge"?') }],
    });
  });

  test('an express workflow calls only express ones', async () => {
    const { catalog, write } = folderWith({ 'a.yaml': calls(['b.yaml'], 'express: true\n'), 'b.yaml': leaf('b') });
    await expect(catalog.pin('a.yaml')).rejects.toMatchObject({ code: 'EXPRESS_CANNOT_WAIT' });
    write('b.yaml', leaf('b', 'express: true\n'));
    expect(noteOf(pinnedCall(await catalog.pin('a.yaml'), 'b.yaml'))).toBe('b');
  });

  test('what is outside the folder is refused alike, whether or not it exists', async () => {
    const { catalog, folder } = folderWith({
      'a.yaml': leaf('a'),
      '../out/real.yaml': leaf('outside', 'name: outside\n'),
    });
    symlinkSync('../out', join(folder, 'dir'));
    for (const name of ['real.yaml', 'none.yaml']) {
      symlinkSync(`../out/${name}`, join(folder, name));
      for (const target of [name, `dir/${name}`, `../out/${name}`, join(folder, '../out', name)]) {
        await expect(catalog.pin(target)).rejects.toMatchObject({ code: 'OUTSIDE_FOLDER' });
      }
    }
    await expect(catalog.pin('outside')).rejects.toMatchObject({ code: 'WORKFLOW_NOT_FOUND' });
  });

  test('a file in another encoding is refused, not misread', async () => {
    const { catalog, write } = folderWith({});
    write('a.yaml', Buffer.from(leaf('café'), 'latin1'));
    await expect(catalog.pin('a.yaml')).rejects.toThrow('UTF-8');
  });

  test("a definition from elsewhere uses the files sent with it, never the server's at the same path", async () => {
    const local = folderWith({
      'a.yaml': calls(['sub/b.yaml', 'near', 'remote']),
      'sub/b.yaml': leaf('sent'),
      'near.yaml': leaf('near'),
    });
    const { owner } = await servedWith({ 'sub/b.yaml': leaf('served'), 'remote.yaml': leaf('remote') });
    const files = await local.catalog.filesOf('a.yaml');
    const program = await owner.pinDefinition(files['a.yaml'] ?? '', { path: 'a.yaml', files });
    const notes = ['sub/b.yaml', 'near', 'remote'].map((target) => noteOf(pinnedCall(program, target)));
    expect(notes).toEqual(['sent', 'near', 'remote']);
    await expect(owner.pinDefinition(calls(['sub/b.yaml']), { files: {} })).rejects.toMatchObject({
      code: 'WORKFLOW_NOT_FOUND',
    });
  });

  test('a computed target finds a sent file by path, id or name, at any depth', async () => {
    const computed = calls(['"${{ inputs.child }}"']);
    const files = { 'sub/mid.yaml': computed, 'end.yaml': leaf('end', `id: ${ID}\n`) };
    const program = await new Catalog({ nodes }).pinDefinition(computed, { path: 'main.yaml', files });
    const mid = pinnedCall(program, './sub/mid.yaml') as Program;
    const targets = ['../end.yaml', ID.toUpperCase(), 'end', 'end.yaml', '../../end.yaml', '/end.yaml'];
    const notes = targets.map((target) => noteOf(pinnedCall(mid, target)));
    expect(notes).toEqual(['end', 'end', 'end', undefined, undefined, undefined]);
    expect(Object.keys(pinnedCall(mid, 'end')?.workflows ?? {})).toHaveLength(1);
  });

  test('a file whose id stands in a computed target is sent too', async () => {
    const { catalog } = folderWith({
      'a.yaml': calls([`"\${{ string('${ID}') }}"`]),
      'b.yaml': leaf('child', `id: ${ID}\n`),
      'c.yaml': leaf('unrelated'),
    });
    expect(Object.keys(await catalog.filesOf('a.yaml'))).toEqual(['a.yaml', 'b.yaml']);
  });
});

describe('with a store', () => {
  test('a process with no folder pins the same program', async () => {
    const { owner, worker } = await servedWith({ 'x/a.yaml': calls(['./b.yaml']), 'x/b.yaml': leaf('b') });
    expect(await worker.pin('a')).toEqual(await owner.pin('x/a.yaml'));
  });

  test('the same name makes a new version under the same id', async () => {
    const { owner, worker } = await servedWith({});
    const first = await owner.register(leaf('one', 'name: a\n'), { id: ID });
    expect(noteOf(await worker.pin('a'))).toBe('one');
    const second = await owner.register({ name: 'a', description: 'two\0', tasks: { a: { uses: 'set' } } });
    expect(second).toEqual({ id: ID, name: 'a', version: expect.not.stringContaining(first.version) });
    expect(await worker.get(ID)).toMatchObject({ version: second.version, description: 'two\0' });
    await worker.remove('a');
    expect(await owner.list()).toEqual({ items: [], total: 0 });
  });

  test('a registered workflow is a newer version of a file with its name', async () => {
    const { owner, worker } = await servedWith({ 'a.yaml': leaf('file') });
    await owner.register(leaf('posted', 'name: a\n'));
    expect([noteOf(await owner.pin('a')), noteOf(await worker.pin('a'))]).toEqual(['posted', 'posted']);
    expect(await owner.list()).toMatchObject({ items: [{ description: 'posted' }], total: 1 });
    await owner.remove('a');
    await expect(owner.remove('a')).rejects.toMatchObject({ kind: 'conflict' });
  });

  test('only workflow files are registered', async () => {
    const { owner, warnings } = await servedWith({
      'a.yaml': leaf('a'),
      'b.json': '{"tasks":{"a":{"uses":"set"}}}',
      'package.json': '{"name": "shop"}',
      'playbook.yml': 'tasks:\n  - name: x\n    with: y\n',
      'ci.yml': 'jobs:\n  a:\n    uses: x\n',
      'node_modules/c.yaml': leaf('c'),
      '.hidden/d.yaml': leaf('d'),
    });
    expect((await owner.list()).items.map(({ name }) => name)).toEqual(['a', 'b']);
    expect(await owner.list({ limit: 1, offset: 1 })).toMatchObject({ items: [{ name: 'b' }], total: 2 });
    expect(warnings).toEqual([]);
  });

  test.each([`${leaf('a', 'name: orders\n')}  b: [`, ''])(
    'a broken file gives its problems, not its older version',
    async (broken) => {
      const { owner, worker, write, warnings } = await servedWith({
        'a.yaml': leaf('a', 'name: orders\n'),
        'b.yaml': leaf('b'),
      });
      write('a.yaml', broken);
      await owner.sync();
      await owner.sync();
      expect(warnings).toEqual([expect.stringContaining('a.yaml:')]);
      for (const catalog of [owner, worker])
        await expect(catalog.pin('orders')).rejects.toMatchObject({ code: 'INVALID_WORKFLOW' });
      expect(noteOf(await worker.pin('b'))).toBe('b');
    },
  );

  test('a file that was deleted while the server was down is unregistered', async () => {
    const { folder, store, worker } = await servedWith({ 'a.yaml': leaf('a') });
    rmSync(join(folder, 'a.yaml'));
    await new Catalog({ nodes, store, folder }).sync();
    await expect(worker.pin('a')).rejects.toMatchObject({ code: 'WORKFLOW_NOT_FOUND' });
  });

  test('watching picks up new and deleted files', async () => {
    const { owner, worker, write, folder } = await servedWith({ 'a.yaml': leaf('a') });
    onTestFinished(owner.watch());
    write('new/b.yaml', leaf('b'));
    rmSync(join(folder, 'a.yaml'));
    await expect.poll(() => worker.list(), { timeout: 65_000 }).toMatchObject({ items: [{ name: 'b' }] });
  });
});
