// What the official packages use and Node 20 lacks.

if (!('withResolvers' in Promise)) {
  Object.assign(Promise, {
    withResolvers() {
      const resolvers = {}
      const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }))
      return { promise, ...resolvers }
    },
  })
}
