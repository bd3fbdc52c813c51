// How many of 100 runs that change only a comment the loop keeps, by a real and noisy benchmark.

import { appendFileSync } from 'node:fs'
import { loadavg } from 'node:os'
import { join } from 'node:path'

const RUNS = 100

const FILES = {
  'sort.mjs': 'export const sort = (items) => items.toSorted((a, b) => a - b)\n',
  'bench.mjs': `import { sort } from './sort.mjs'

const items = Array.from({ length: 30000 }, (_, index) => (index * 7919) % 15013)
const start = performance.now()
const sorted = sort(items)
console.log('METRIC ms=' + (performance.now() - start))
console.log('INVARIANT middle=' + sorted[15000])
`,
  '.whetstone/config.toml': `[evolve]
measure = "node bench.mjs"
metric = "ms"
max_runs = ${RUNS}
stall = ${RUNS}
`,
}

/** @param {import('../bench.mjs').Bench} bench */
export async function run(bench) {
  const root = bench.repository(FILES)
  const { fixed } = JSON.parse(bench.exec(root, bench.whetstone, ['doctor', '--fix', '--json']))
  console.log(`  ${fixed.at(-1).replaceAll('\n', ' ')}`)
  const client = await bench.serve(root)

  let [kept, wonOnce] = [0, 0]
  for (let index = 0; index < RUNS; index++) {
    const { worktree } = await client.call('swarm_tick')
    appendFileSync(join(worktree, 'sort.mjs'), `// ${index}\n`)
    const { verdict, reason, detail } = await client.call('swarm_solidify', { wait_s: 600 })
    if (verdict === 'accepted') kept++
    else if (reason !== 'not_better') throw new Error(detail)
    else if (detail.startsWith('It won once')) wonOnce++
  }
  const load = loadavg()[1]?.toFixed(1)
  console.log(`  kept: ${kept} of ${RUNS}; won once and not again: ${wonOnce}; load average: ${load}`)
}
