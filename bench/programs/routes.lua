-- routes.lua SEARCHES: shortest paths across a hilly grid, with a binary heap of small tables.
local SIDE = 150

local function push(heap, item)
	local at = #heap + 1
	while at > 1 and heap[at // 2].cost > item.cost do
		heap[at], at = heap[at // 2], at // 2
	end
	heap[at] = item
end

local function pop(heap)
	local least, last, at = heap[1], table.remove(heap), 1
	while 2 * at <= #heap do
		local child = 2 * at
		if heap[child + 1] and heap[child + 1].cost < heap[child].cost then child = child + 1 end
		if heap[child].cost >= last.cost then break end
		heap[at], at = heap[child], child
	end
	if #heap > 0 then heap[at] = last end
	return least
end

local function farthest(start)
	local heap, reached, cost = { { cost = 0, place = start } }, {}, 0
	while #heap > 0 do
		local nearest = pop(heap)
		if not reached[nearest.place] then
			reached[nearest.place], cost = true, nearest.cost
			for _, step in ipairs { -SIDE, -1, 1, SIDE } do
				local place = (nearest.place + step) % (SIDE * SIDE)
				if not reached[place] then
					push(heap, { cost = cost + place * place % 23, place = place })
				end
			end
		end
	end
	return cost
end

for search = 1, tonumber(arg[1]) do
	print(farthest(search * 997 % (SIDE * SIDE)))
end
