package gateway

const RunGrace, DeliveryGrace = runGrace, deliveryGrace
