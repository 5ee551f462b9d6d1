package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/schedule"
)

func TestCycleIsRefusedInPlainWords(t *testing.T) {
	s := schedule.New("acme")
	first := s.Pause(schedule.Label{ID: "id-1", Action: "drain", Subject: "web"}, time.Minute)
	first.Follow(s.Pause(schedule.Label{ID: "id-2", Action: "spread", Subject: "shop"}, time.Minute, first))
	_, err := s.Sorted()
	if err == nil || !strings.Contains(err.Error(), `"spread: shop", "drain: web"`) || !strings.Contains(err.Error(), "smaller parts") {
		t.Errorf("got %v", err)
	}
}
