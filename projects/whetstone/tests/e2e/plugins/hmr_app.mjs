// A plain Cordis app on the official Loader and HMR, with nothing of Whetstone's in it.
// It plays the scenario that it is given, and prints what it saw as JSON.

import { mkdirSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { Context } from '@deepseek-ai/cordis'
import Hmr from '@deepseek-ai/cordis-plugin-hmr'
import Loader from '@deepseek-ai/cordis-plugin-loader'
import Timer from '@deepseek-ai/cordis-plugin-timer'

const events = []
Object.assign(globalThis, { events, sleep })

const url = (name) => pathToFileURL(`plugins/${name}.mjs`).href
const write = (name, source) => writeFileSync(`plugins/${name}.mjs`, source)
const version = (n, prelude = '') => `${prelude}
  export function apply(ctx) {
    events.push('start ${n}')
    ctx.effect(() => async () => { await sleep(30); events.push('end ${n}') })
  }`

async function until(condition) {
  while (!condition()) await sleep(5)
}

mkdirSync('plugins')
write('a', version(1))
write('b', 'export function apply() {}')
const ctx = new Context()
ctx.baseUrl = pathToFileURL('./').href
await ctx.plugin(Loader)
await ctx.plugin(Timer)
await ctx.plugin(Hmr, { root: process.argv[2] === 'second-edit' ? ['plugins'] : [], debounce: 500 })
for (const name of ['a', 'b']) await ctx.loader.create({ name: `./plugins/${name}.mjs` })
await ctx.loader.await()
events.length = 0

const scenarios = {
  // The first reload is held in a top-level await until the watcher has noted the second edit.
  async 'second-edit'() {
    let reloads = 0
    ctx.on('hmr/reload', () => reloads++)
    let noted = 0
    ctx.hmr.watcher.on('change', () => noted++)
    write('a', version(2, 'await new Promise((resolve) => { globalThis.release = resolve })'))
    await until(() => globalThis.release)
    const before = noted
    write('a', version(3))
    await until(() => noted > before)
    globalThis.release()
    await until(() => reloads >= 2)
    await ctx.loader.await()
    return { running: Number(events.findLast((event) => event.startsWith('start')).at(-1)) }
  },

  async 'broken-neighbour'() {
    write('a', version(2))
    write('b', '}')
    await ctx.hmr.reload([url('a'), url('b')])
    await ctx.loader.await()
    return events
  },

  async 'async-disposer'() {
    write('a', version(2))
    await ctx.hmr.reload([url('a')])
    await until(() => events.length === 2)
    return events
  },
}

console.log(JSON.stringify(await scenarios[process.argv[2]]()))
process.exit()
