// Replays the last commits of each repository in a folder with `whetstone check --history`.
//
// $HISTORY_CLONES is the folder, by default out/history. $HISTORY_ONLY names some of its repositories,
// with commas between, and $HISTORY_COMMITS says how many commits to replay. If $HISTORY_STATE names a
// folder, checkouts, downloads and the results of bases stay there for the next run.

import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const VERDICTS = ['pass', 'review', 'fail', 'unjudged']

/** @param {import('../bench.mjs').Bench} bench */
export function run(bench) {
  const commits = process.env.HISTORY_COMMITS ?? '15'
  const tools = ['go', 'postgres'].map((name) => bench.installed(`${name}/bin`))
  Object.assign(bench.env, {
    PATH: [process.env.PATH, ...tools].join(':'),
    WHETSTONE_STATE_DIR: process.env.HISTORY_STATE ?? bench.env.WHETSTONE_STATE_DIR,
  })

  for (const [name, clone] of clones()) {
    const tip = bench.exec(clone, 'git', ['rev-parse', '--short', 'HEAD']).trim()
    const began = performance.now()
    const { totals, history } = JSON.parse(
      bench.exec(clone, bench.whetstone, ['check', '--json', '--history', commits]),
    )
    const counts = VERDICTS.map((verdict) => `${totals[verdict]} ${verdict}`).join(', ')
    console.log(`  ${name} at ${tip}: ${counts}, in ${Math.round((performance.now() - began) / 1000)} s`)
    for (const { commit, verdict, reason } of history) {
      if (verdict !== 'pass') console.log(`    ${commit.slice(0, 12)} ${verdict}: ${reason}`)
    }
  }
}

/**
 * The name and the path of each repository to replay.
 * @returns {[string, string][]}
 */
function clones() {
  const folder = process.env.HISTORY_CLONES ?? fileURLToPath(new URL('../../../out/history', import.meta.url))
  const names = process.env.HISTORY_ONLY?.split(',') ?? (existsSync(folder) ? readdirSync(folder) : [])
  if (names.length === 0) throw new Error(`${folder} has no repositories. Clone some into it.`)
  return names.map((name) => [name, join(folder, name)])
}
