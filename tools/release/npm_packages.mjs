// Makes the npm packages: this platform's, which has the binary, and the launcher that finds it.
//
// Usage: node tools/release/npm_packages.mjs STAGE VERSION DESTINATION
//
// STAGE holds what the release archive does. The packages are put together beside it.

import { execFileSync } from 'node:child_process'
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** Those that .github/workflows/release.yml builds. */
const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-arm64']

const [stage = '', version = '', destination = ''] = process.argv.slice(2)
const platform = `${process.platform}-${process.arch}`

pack(
  {
    name: `whetstone-mcp-${platform}`,
    description: `The binary of whetstone-mcp for ${platform}`,
    os: [process.platform],
    cpu: [process.arch],
    libc: process.platform === 'linux' ? ['glibc'] : undefined,
    preferUnplugged: true,
  },
  { whetstone: join(stage, 'whetstone'), licenses: join(stage, 'licenses') },
)
pack(
  {
    name: 'whetstone-mcp',
    description: 'An MCP server for coding agents that keeps only what it has seen proven',
    bin: { whetstone: 'whetstone.cjs' },
    engines: { node: '>=20' },
    optionalDependencies: Object.fromEntries(PLATFORMS.map((name) => [`whetstone-mcp-${name}`, version])),
  },
  {
    'whetstone.cjs': fileURLToPath(new URL('npm_launcher.cjs', import.meta.url)),
    'README.md': join(stage, 'README.md'),
  },
)

/**
 * @param {object} manifest
 * @param {Record<string, string>} files from each name in the package to its source
 */
function pack(manifest, files) {
  const folder = mkdtempSync(`${stage}-npm-`)
  // npm takes a package from a workflow only if it names that workflow's repository.
  const { GITHUB_REPOSITORY } = process.env
  const repository = GITHUB_REPOSITORY && {
    type: 'git',
    url: `git+https://github.com/${GITHUB_REPOSITORY}.git`,
  }
  const complete = { ...manifest, version, license: 'Apache-2.0', repository }
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify(complete, null, 2)}\n`)
  for (const [name, source] of Object.entries({ ...files, LICENSE: join(stage, 'LICENSE') })) {
    cpSync(source, join(folder, name), { recursive: true })
  }
  execFileSync('npm', ['pack', '--loglevel=error', '--pack-destination', destination], { cwd: folder })
}
