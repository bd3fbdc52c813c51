// Runs the suites that are named, or all but those that need clones of other repositories.
// Each is a module of suites/ that exports `run(bench)`.

import { readdirSync } from 'node:fs'
import { cpus, release, totalmem } from 'node:os'
import { Bench } from './bench.mjs'

const known = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace(/\.mjs$/, ''))
const wanted =
  process.argv.length > 2
    ? process.argv.slice(2)
    : known.filter((name) => !['history', 'proof'].includes(name))
const unknown = wanted.find((name) => !known.includes(name))
if (unknown) {
  console.error(`tools/bench: there is no suite ${unknown}. There are: ${known.join(', ')}.`)
  process.exit(2)
}

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`
console.log(
  `${cpus().length} cores of ${cpus()[0]?.model}, ${memory}, Linux ${release()}, Node ${process.version}`,
)
for (const name of wanted) {
  console.log(`\n${name}`)
  const bench = new Bench()
  try {
    await (await import(`./suites/${name}.mjs`)).run(bench)
  } finally {
    await bench.close()
  }
}
