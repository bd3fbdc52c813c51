// What the sandbox and its loopback add to a command, beside the same gate with `confine = false`.

import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { median, medianMs } from '../bench.mjs'

const RUNS = 21

/** @typedef {import('../bench.mjs').Bench} Bench */

/** @param {Bench} bench */
export async function run(bench) {
  const [confined, open] = [gateOfOneCommand(bench, true), gateOfOneCommand(bench, false)]
  const [ours, theirs] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])]
  for (let index = 0; index < RUNS; index++) {
    ours.push(await medianMs(1, () => confined(index)))
    theirs.push(await medianMs(1, () => open(index)))
  }
  const measure = '`whetstone check` with one command'
  bench.report({ measure, unit: 'ms', ours: median(ours), peer: 'no sandbox', theirs: median(theirs) })
  const added = median(ours.map((time, index) => time - Number(theirs[index])))
  console.log(`  the sandbox and its loopback add ${added.toFixed(1)} ms`)
}

/**
 * Gives a function that checks a new change with a command that does nothing.
 * @param {Bench} bench
 * @param {boolean} confine
 */
function gateOfOneCommand(bench, confine) {
  const root = bench.repository({
    '.whetstone/config.toml': `[[gate.check]]\nid = "nothing"\nrun = "true"\n\n[sandbox]\nconfine = ${confine}\n`,
  })
  // Only a person may turn the sandbox off, and these variables would mark an agent.
  for (const name of ['CODEX_THREAD_ID', 'CLAUDE_CODE_SESSION_ID', 'AI_AGENT', 'CLAUDECODE']) {
    Reflect.deleteProperty(bench.env, name)
  }
  bench.exec(root, bench.whetstone, ['freeze', '--yes'])
  return (/** @type {number} */ change) => {
    writeFileSync(join(root, 'change'), String(change))
    const reply = bench.exec(root, bench.whetstone, ['check', '--json'])
    assert.match(reply, new RegExp(`"confined": ?${confine}`))
  }
}
