// The size of the binary, and of its download.

import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'

const TARGET_MB = 15

/** @param {import('../bench.mjs').Bench} bench */
export function run(bench) {
  const binary = readFileSync(bench.whetstone)
  const megabytes = binary.length / 1e6
  const verdict = megabytes < TARGET_MB ? 'met' : 'MISSED'
  console.log(`  the binary: ${megabytes.toFixed(2)} MB; target ${TARGET_MB}: ${verdict}`)
  console.log(`  compressed: ${(gzipSync(binary).length / 1e6).toFixed(1)} MB`)
}
