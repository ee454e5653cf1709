"""Makes C++ programs with a random call tree, which print their own count and time of each function."""
import random

PRELUDE = r"""
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#define __rdtsc __builtin_ia32_rdtsc
#define INLINE inline __attribute__((always_inline))
struct Truth { uint64_t calls, ticks, active; };
static Truth *all;
static thread_local Truth own[FUNCTIONS];
static thread_local uint64_t state;
struct Call {
    Truth &truth;
    uint64_t began;
    INLINE Call(int function) : truth(own[function]), began(__rdtsc()) { truth.calls++, truth.active++; }
    INLINE ~Call() { truth.ticks += --truth.active ? 0 : __rdtsc() - began; }
};
static INLINE bool one_in(uint64_t n) { return ((state = state * 6364136223846793005u + 1) >> 33) % n == 0; }
static INLINE void work(long steps) { for (uint64_t x = 1; steps--;) { x *= 3; asm volatile("" : "+r"(x)); } }
static INLINE double now() { timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + 1e-9 * t.tv_nsec; }
"""

MAIN = r"""
static void run(uint64_t seed)
{
    state = seed;
    for (double until = now() + SECONDS; now() < until;)
        f0(0);
    for (int i = 0; i < FUNCTIONS; i++) {
        __atomic_add_fetch(&all[i].calls, own[i].calls, __ATOMIC_RELAXED);
        __atomic_add_fetch(&all[i].ticks, own[i].ticks, __ATOMIC_RELAXED);
    }
}
int main()
{
    all = (Truth *)mmap(0, sizeof(own), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    double began = now();
    uint64_t began_ticks = __rdtsc();
    if (FORKS && !fork())
        run(3), _exit(0);
    pthread_t other;
    pthread_create(&other, 0, [](void *) -> void * { if (THREADS) run(2); return 0; }, 0);
    run(1);
    pthread_join(other, 0);
    wait(0);
    double tick = (now() - began) / (__rdtsc() - began_ticks);
    for (int i = 0; i < FUNCTIONS; i++)
        printf("f%d %lu %.9f\n", i, all[i].calls, all[i].ticks * tick);
}
"""


def body(chance, number, callees):
    lines = [f"Call call({number});", f"work({int(10 ** chance.uniform(1.3, 3.7))});"]
    kind = chance.choice(["plain", "plain", "recursive", "slow", "sleepy", "throwing"] if number else ["plain"])
    lines += {"plain": [],
              "recursive": [f"if (depth < 3 && one_in(2)) f{number}(depth + 1);"],
              "slow": ["if (one_in(20000)) work(10000000);"],
              "sleepy": ["if (one_in(20000)) usleep(5000);"],
              "throwing": ["if (!depth && one_in(2000)) throw 0;"]}[kind]
    lines += [f"for (int i = 0; i < {chance.randint(1, 4)}; i++) try {{ f{callee}(0); }} catch (int) {{}}"
              for callee in callees]
    return "\n    ".join(lines)


def generate(seed, functions, seconds):
    """The source, and the one caller of each function but the first."""
    chance = random.Random(seed)
    callers = {number: chance.randrange(number) for number in range(1, functions)}
    company = chance.choice(["FORKS", "THREADS", None])
    settings = {"FUNCTIONS": functions, "SECONDS": seconds, "FORKS": int(company == "FORKS"),
                "THREADS": int(company == "THREADS")}
    definitions = [f'extern "C" __attribute__((noipa)) void f{number}(int depth)\n{{\n    '
                   f"{body(chance, number, [callee for callee in callers if callers[callee] == number])}\n}}"
                   for number in reversed(range(functions))]
    source = [*(f"#define {name} {value}" for name, value in settings.items()), PRELUDE, *definitions, MAIN]
    return "\n".join(source), {f"f{callee}": f"f{caller}" for callee, caller in callers.items()}
