// An isolated claim in a repository of 5,000 files, beside one `git worktree add`; and landing its work.

import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { median, medianMs, sourceFiles } from '../bench.mjs'

const FILES = 5000
const RUNS = 11
const CHECK_MS = 2000

/** @param {import('../bench.mjs').Bench} bench */
export async function run(bench) {
  const settings = `[[gate.check]]\nid = "slow"\nrun = "sleep ${CHECK_MS / 1000}"\n`
  const root = bench.repository({ ...sourceFiles(FILES - 1), '.whetstone/config.toml': settings })
  bench.exec(root, 'git', ['gc', '--quiet'])
  bench.exec(root, bench.whetstone, ['freeze', '--yes'])
  const client = await bench.serve(root)

  const [claims = [], adds = [], landings = []] = /** @type {number[][]} */ ([])
  for (let index = 0; index <= RUNS; index++) {
    const add = ['worktree', 'add', '--quiet', '--detach', join(bench.dir, `worktree-${index}`)]
    adds.push(await medianMs(1, () => bench.exec(root, 'git', add)))
    const criteria = [{ text: 'It is there', run: `test -e new-${index}` }]
    await client.call('task_put', { tasks: [{ title: 'Add a file', criteria }] })

    const start = performance.now()
    const { task, execution } = await client.call('task_claim', { isolate: true })
    claims.push(performance.now() - start)
    writeFileSync(join(execution.worktree, `new-${index}`), '')
    assert.equal((await client.call('task_submit', { execution: execution.id })).state, 'accepted')
    landings.push(await medianMs(1, () => bench.exec(root, bench.whetstone, ['tasks', 'land', task.id])))
  }

  const row = { unit: 'ms', peer: 'git worktree add', theirs: median(adds) }
  bench.report({ ...row, measure: 'an isolated claim', ours: median(claims.slice(1)) })
  bench.report({ ...row, measure: 'the first', ours: Number(claims[0]) })
  const check = { unit: 'ms', peer: 'its check', theirs: CHECK_MS }
  bench.report({ ...check, measure: 'landing a tree that was judged', ours: median(landings) })
}
