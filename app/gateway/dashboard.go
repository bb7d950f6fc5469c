package gateway

import "picoclaw-lite/web"

func (g *Gateway) dashboardRoutes() []web.Route { return nil }
