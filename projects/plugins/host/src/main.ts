// The host: one Node process in which the official Cordis runs every plugin of a workspace.

import './polyfills.ts'
import { rmSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { Context } from '@deepseek-ai/cordis'
import { Group, Loader } from '@deepseek-ai/cordis-plugin-loader'
import Timer from '@deepseek-ai/cordis-plugin-timer'
import { Activity } from './activity.ts'
import { listen, send } from './channel.ts'
import { explainPlainConfig, extendContext } from './context.ts'
import { Gateway } from './gateway.ts'
import { bridgeHarness } from './harness.ts'
import { Importer } from './importer.ts'
import { Graph } from './imports/graph.ts'
import { watchImports } from './imports/hooks.ts'
import { captureOutput, flushLog, log } from './log.ts'
import { owner } from './owner.ts'
import type { Options } from './protocol.ts'
import { Runtime } from './runtime.ts'
import { IMPORTER, NestedInclude, Scope } from './scope.ts'
import { Tools } from './tools.ts'

async function main(): Promise<void> {
  // A killed server cannot remove its temporary directory, so leave nothing large in it.
  rmSync(__filename)
  const gateway = await start(JSON.parse(String(process.argv[2])))
  blamePlugins()
  send({ type: 'ready', pid: process.pid })
  await new Promise<void>((leave) => {
    process.on('SIGTERM', () => leave())
    listen((message) => owner.run(undefined, () => gateway.receive(message)), leave)
  })
  await gateway.stopPlugins()
  process.exit(0)
}

async function start({ root, loadTimeoutMs, trace }: Options): Promise<Gateway> {
  const ctx = new Context()
  await ctx.plugin(Loader, { baseUrl: pathToFileURL(`${root}/`).href })
  await ctx.plugin(Timer)
  ctx.baseUrl = pathToFileURL(`${root}/`).href
  Object.assign(ctx.loader.builtins, { scope: Scope, group: Group, include: NestedInclude })

  const graph = new Graph()
  const tools = new Tools()
  const activity = new Activity(ctx, loadTimeoutMs, (plugin) => {
    const error = `it did not finish loading within ${loadTimeoutMs / 1000} s`
    void gateway.retire(plugin ? { plugin, error } : undefined)
  })
  if (trace) activity.traceCallbacks()
  const importer = new Importer(graph, activity, root)
  const runtime = new Runtime(ctx, graph, importer, activity)
  const deliverSightings = await watchImports((sighting, stamps) => {
    graph.add(sighting, stamps)
    importer.report(sighting)
  })
  const gateway = new Gateway({ runtime, importer, graph, tools, root }, deliverSightings)
  Reflect.set(ctx, IMPORTER, importer)
  extendContext(ctx, root, tools)
  explainPlainConfig(ctx)
  bridgeHarness(ctx, tools)
  captureOutput(ctx)
  return gateway
}

/** Attributes stray errors and exits to the plugin whose code was running. */
function blamePlugins(): void {
  // A stray error is logged for its plugin, and does not stop the others.
  for (const event of ['uncaughtException', 'unhandledRejection']) {
    process.on(event, (error: unknown) => {
      const text = `${event}: ${error instanceof Error ? error.stack : String(error)}\n`
      const plugin = owner.getStore()?.plugin
      if (plugin) log(plugin, text)
      else process.stderr.write(text)
    })
  }

  process.on('exit', (code) => {
    flushLog()
    const culprit = owner.getStore()
    if (!culprit) return
    // An exit in a handler costs that call. One in a plugin's own start-up would cost every call.
    if (culprit.call) send({ type: 'loading', plugin: null })
    else
      send({ type: 'retiring', fault: { plugin: culprit.plugin, error: `it called process.exit(${code})` } })
  })
}

void main()
