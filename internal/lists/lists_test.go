package lists_test

import (
	"fmt"

	"github.com/safelb/safelb/internal/lists"
)

func ExampleGroup() {
	fmt.Println(lists.Group([]string{"ab", "c", "de"}, func(s string) int { return len(s) }))
	// Output: [[ab de] [c]]
}
