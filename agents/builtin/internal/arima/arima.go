// Package arima holds the class that forecasts a series.
package arima

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/arima/fit"
)

// Classes returns the package's classes.
func Classes() []agents.Class { return []agents.Class{arimaClass} }

var arimaClass = agents.Define[arima]("arima", `Fits ARIMA models to a series, and forecasts with the best.`+"\n\n```xml"+`
<agent name="ahead" class="arima" on-failure="resume">
  <input name="recent" attribute="samples"/>
  <parameter name="orders">1,0,0; 0,1,1; 2,1,1</parameter>
  <parameter name="horizon">12</parameter>
</agent>
`+"```"+`

Each step fits every order by exact Gaussian likelihood, and keeps the first order that has the lowest AIC.
The fitted model is stationary and invertible. It has a mean if d is 0, and otherwise it has no drift. The samples
must be evenly spaced. An order with a higher d is judged on fewer values, so a close choice can depend on the series' unit.

An order is left out if the series has fewer than p+q+d+3 values (p+q+4 if d is 0), or is constant after d
differences. If no order is left, or the series is constant or holds NaN or an infinity, it is a
[bad sample](language.md#failed-steps). The class has no state, so it can run with `+"`mode=\"task\"`"+`.`, agents.Blocking)

type arima struct {
	Orders  orders `param:"orders" default:"1,0,0; 0,1,1" doc:"Up to 64 orders p,d,q, with semicolons between them. p and q are at most 8, and d at most 2."`
	Horizon int    `param:"horizon" default:"1" min:"1" max:"100000" doc:"How many samples to forecast."`

	Series   agents.In[[]float64]  `input:"series" doc:"The samples, oldest first, as a window writes them."`
	Order    agents.Out[string]    `output:"order" doc:"The best order, as p,d,q."`
	AIC      agents.Out[float64]   `output:"aic" doc:"The best order's AIC, which counts the coefficients, the variance and any mean."`
	LogLik   agents.Out[float64]   `output:"loglik" doc:"The best order's log-likelihood, for the series after d differences."`
	Forecast agents.Out[[]float64] `output:"forecast" doc:"The expected values of the next samples."`
	Next     agents.Out[float64]   `output:"next" doc:"The expected value of the next sample."`
}

func (a *arima) Step(agents.Tick) error {
	series, err := fit.NewSeries(a.Series.Get())
	if err != nil {
		return agents.BadSample(err)
	}
	var best *fit.Model
	var refusal error
	for _, order := range a.Orders.list {
		if model, err := series.Fit(order); err != nil {
			refusal = cmp.Or(refusal, err)
		} else if best == nil || model.AIC < best.AIC {
			best = model
		}
	}
	if best == nil {
		return agents.BadSample(refusal)
	}
	forecast := best.Forecast(a.Horizon)
	a.Order.Set(best.Order.String())
	a.AIC.Set(best.AIC)
	a.LogLik.Set(best.LogLik)
	a.Forecast.Set(forecast)
	a.Next.Set(forecast[0])
	return nil
}

const maxOrders = 64

// orders holds at least one order, and none twice.
type orders struct{ list []fit.Order }

func (o *orders) UnmarshalText(text []byte) error {
	o.list = nil
	for part := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(string(text)), ";"), ";") {
		order, err := fit.ParseOrder(part)
		switch {
		case err != nil:
			return err
		case slices.Contains(o.list, order):
			return fmt.Errorf("the order %v is given twice", order)
		case len(o.list) == maxOrders:
			return fmt.Errorf("there are more than %d orders", maxOrders)
		}
		o.list = append(o.list, order)
	}
	return nil
}
