// The benchmark asks for these figures over IPC, where it has opened that channel. Each of our servers imports this
// file, and a program that we did not write gets it through `node --import`.
if (process.send) {
  process.on('message', (collect) => {
    if (collect) globalThis.gc?.();
    const { user, system } = process.cpuUsage();
    process.send?.({ cpuSeconds: (user + system) / 1e6, ...process.memoryUsage() });
  });
}
