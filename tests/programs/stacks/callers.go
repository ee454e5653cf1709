// Three quarters of the time are under dear, in mix, which is inlined. The rest is in another goroutine.
package main

func mix(x uint32, n int) uint32 {
	for ; n > 0; n-- {
		x = (x^x>>7)*2654435761 + uint32(n)
	}
	return x
}

//go:noinline
func leaf(x uint32, n int) uint32 { return mix(x, n) }

func dear() uint32 { return leaf(1, 150000000) + 1 }

//go:noinline
func cheap(result chan uint32) { result <- leaf(2, 50000000) }

func main() {
	result := make(chan uint32)
	go cheap(result)
	println(<-result + dear())
}
