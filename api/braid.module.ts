import { Logger, Module, type DynamicModule, type FactoryProvider, type ModuleMetadata } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { Braid } from '../src/braid.js';
import type { BraidOptions } from '../src/options.js';
import type { Log } from '../src/engine/effect.js';
import { Hosting, type HostingOptions } from './hosting.js';

export interface BraidModuleOptions extends BraidOptions, HostingOptions {}

export interface BraidModuleAsyncOptions
  extends Pick<ModuleMetadata, 'imports'>, Pick<FactoryProvider<BraidModuleOptions>, 'inject' | 'useFactory'> {}

const OPTIONS = Symbol('BraidModuleOptions');

function nestLog(): Log {
  const logger = new Logger('Braid');
  const at = (level: 'verbose' | 'log' | 'warn' | 'error') => (fields: object, message: string) =>
    logger[level](`${message} ${JSON.stringify(fields)}`);
  return { debug: at('verbose'), info: at('log'), warn: at('warn'), error: at('error') };
}

/** Holds only what is injected. Nest destroys global modules last, which is too late for the worker. */
@Module({})
class BraidProviderModule {}

/** Gives every module of an application an injectable `Braid`, and runs a worker and the HTTP API if asked to. */
@Module({})
export class BraidModule {
  static forRoot(options: BraidModuleOptions): DynamicModule {
    return BraidModule.forRootAsync({ useFactory: () => options });
  }

  /** Nodes made in `useFactory` can use the providers that it is given. */
  static forRootAsync({ imports = [], inject, useFactory }: BraidModuleAsyncOptions): DynamicModule {
    const providers: DynamicModule = {
      module: BraidProviderModule,
      global: true,
      imports,
      providers: [
        { provide: OPTIONS, inject, useFactory },
        {
          provide: Braid,
          inject: [OPTIONS],
          useFactory: (options: BraidModuleOptions) => Braid.connect({ ...options, log: options.log ?? nestLog() }),
        },
      ],
      exports: [OPTIONS, Braid],
    };
    const hosting: FactoryProvider<Hosting> = {
      provide: Hosting,
      inject: [Braid, OPTIONS, HttpAdapterHost],
      useFactory: (braid: Braid, options: HostingOptions, host: HttpAdapterHost) => new Hosting(braid, options, host),
    };
    // Nest destroys a module before its imports, so the worker drains while the nodes' providers still work.
    return { module: BraidModule, imports: [providers, ...imports], providers: [hosting] };
  }
}
