// A whole run of the improvement loop in a repository of 5,000 files, beside one `git worktree add`.

import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { median, medianMs, sourceFiles } from '../bench.mjs'

const FILES = 5000
const RUNS = 11

// The commands do next to nothing, and are left in the time.
const SETTINGS = `[[gate.check]]
id = "check"
run = "true"

[evolve]
measure = "read -r cost < cost; echo METRIC cost=$cost"
metric = "cost"
editable = ["cost"]
`

/** @param {import('../bench.mjs').Bench} bench */
export async function run(bench) {
  const root = bench.repository({
    ...sourceFiles(FILES - 2),
    cost: '100\n',
    '.whetstone/config.toml': SETTINGS,
  })
  bench.exec(root, 'git', ['gc', '--quiet'])
  bench.exec(root, bench.whetstone, ['freeze', '--yes'])
  const client = await bench.serve(root)

  const [runs, adds] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])]
  for (let index = 0; index <= RUNS; index++) {
    const add = ['worktree', 'add', '--quiet', '--detach', join(bench.dir, `worktree-${index}`)]
    adds.push(await medianMs(1, () => bench.exec(root, 'git', add)))
    const accept = async () => {
      const { worktree } = await client.call('swarm_tick')
      writeFileSync(join(worktree, 'cost'), `${99 - index}\n`)
      assert.equal((await client.call('swarm_solidify')).verdict, 'accepted')
    }
    runs.push(await medianMs(1, accept))
  }

  const row = { unit: 'ms', peer: 'git worktree add', theirs: median(adds) }
  bench.report({ ...row, measure: 'tick and accepted solidify', ours: median(runs.slice(1)) })
  bench.report({ ...row, measure: 'the first, which makes three checkouts', ours: Number(runs[0]) })
}
