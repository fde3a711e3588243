package web

import (
	"net/http"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
)

func (c *console) report(r *http.Request) (view.Report, error) {
	query := r.URL.Query()
	request := ops.ReportRequest{Of: query.Get("of")}
	if query.Has("since") {
		var err error
		if request.Period, err = ops.ParsePeriod(query.Get("since")); err != nil {
			return view.Report{}, err
		}
	}
	return c.Reports.Report(r.Context(), request)
}
