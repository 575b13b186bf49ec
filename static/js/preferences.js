// Not a module: it must run before the first paint, or a chosen theme would flash.
try {
  for (const name of ["theme", "zone"]) {
    const value = localStorage.getItem(`firstfault.${name}`);
    if (value) document.documentElement.dataset[name] = value;
  }
} catch {
  // Storage is blocked, so the system's theme and zone are used.
}
