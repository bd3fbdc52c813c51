#!/usr/bin/env node
// The `whetstone` command of the npm package. The binary is in a package for each platform, of
// which npm installs the one that fits.

const { spawn } = require('node:child_process')

const platformPackage = `whetstone-mcp-${process.platform}-${process.arch}`
const args = process.argv.slice(2)

/** @returns {string} */
function findBinary() {
  try {
    return require.resolve(`${platformPackage}/whetstone`)
  } catch {
    console.error(
      `whetstone: the package ${platformPackage} is not installed. Install whetstone-mcp again, with its ` +
        'optional dependencies. There are binaries for Linux on x64 and arm64, and for macOS on arm64.',
    )
    process.exit(1)
  }
}

/** @param {string} binary */
function runAsChild(binary) {
  const child = spawn(binary, args, { stdio: 'inherit' })
  const signals = /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])
  for (const signal of signals) process.on(signal, () => child.kill(signal))
  child.on('exit', (code, signal) => {
    if (!signal) process.exit(code)
    process.removeAllListeners(signal)
    process.kill(process.pid, signal)
  })
}

const binary = findBinary()
// From Node 22.15 the binary can take this process's place, and no Node stays in memory.
if (process.execve) process.execve(binary, [binary, ...args], process.env)
else runAsChild(binary)
