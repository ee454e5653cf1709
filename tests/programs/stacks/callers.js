// Each of three callers has the share of the time that it prints. Two of them make closures that die young.
function leaf(n) {
  let x = 1;
  while (n--) x = Math.imul(x ^ (x >> 7), 2654435761) + n;
  return x;
}

class Solver {
  dear() {
    return leaf(2e6);
  }
}

const größe = () => Array.from({ length: 2000 }, (_, i) => ({ i: leaf(i % 500) })).length;
function sorting() {
  return Array.from({ length: 5000 }, (_, i) => `${(i * 7919) % 5000}`).sort(function order(a, b) {
    return (a + b).length + a - b;
  });
}

console.log('ready');
const seconds = [0, 0, 0],
  solver = new Solver();
while (seconds[0] + seconds[1] + seconds[2] < 1e6 * process.argv[2])
  [solver.dear, größe, sorting].forEach((work, i) => {
    const before = process.cpuUsage();
    work();
    const used = process.cpuUsage(before);
    seconds[i] += used.user + used.system;
  });
console.log(seconds.join(' '));
