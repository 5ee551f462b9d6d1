# A global load balancer as popular modules write it: each group is named by its id, which
# is a partial path, and the redirect has a classic rule on the same address.

resource "google_compute_network" "main" {
  name = "main"
}

resource "google_compute_region_network_endpoint_group" "run" {
  name   = "run"
  region = "us-central1"
  cloud_run { service = "web" }
}

resource "google_compute_network_endpoint_group" "pods" {
  name         = "pods"
  zone         = "us-central1-a"
  network      = google_compute_network.main.id
  default_port = 8080
}

resource "google_compute_health_check" "pods" {
  name = "pods"
  http_health_check { port_specification = "USE_SERVING_PORT" }
}

resource "google_compute_backend_service" "run" {
  name                  = "run"
  load_balancing_scheme = "EXTERNAL_MANAGED"
  backend { group = google_compute_region_network_endpoint_group.run.id }
}

resource "google_compute_backend_service" "pods" {
  name                  = "pods"
  load_balancing_scheme = "EXTERNAL_MANAGED"
  health_checks         = [google_compute_health_check.pods.id]
  backend {
    group                 = google_compute_network_endpoint_group.pods.id
    balancing_mode        = "RATE"
    max_rate_per_endpoint = 100
  }
}

resource "google_compute_url_map" "shop" {
  name            = "shop"
  default_service = google_compute_backend_service.run.id
  host_rule {
    hosts        = ["api.example.net"]
    path_matcher = "api"
  }
  path_matcher {
    name            = "api"
    default_service = google_compute_backend_service.pods.id
  }
}

resource "google_compute_url_map" "redirect" {
  name = "redirect"
  default_url_redirect {
    https_redirect         = true
    redirect_response_code = "MOVED_PERMANENTLY_DEFAULT"
    strip_query            = false
  }
}

resource "google_compute_managed_ssl_certificate" "shop" {
  name = "shop"
  managed { domains = ["api.example.net"] }
}

resource "google_compute_target_https_proxy" "shop" {
  name             = "shop"
  url_map          = google_compute_url_map.shop.id
  ssl_certificates = [google_compute_managed_ssl_certificate.shop.id]
}

resource "google_compute_target_http_proxy" "redirect" {
  name    = "redirect"
  url_map = google_compute_url_map.redirect.id
}

resource "google_compute_global_address" "shop" {
  name = "shop"
}

resource "google_compute_global_forwarding_rule" "shop" {
  name                  = "shop"
  load_balancing_scheme = "EXTERNAL_MANAGED"
  ip_address            = google_compute_global_address.shop.id
  port_range            = "443"
  target                = google_compute_target_https_proxy.shop.id
}

resource "google_compute_global_forwarding_rule" "redirect" {
  name                  = "redirect"
  load_balancing_scheme = "EXTERNAL"
  ip_address            = google_compute_global_address.shop.id
  port_range            = "80"
  target                = google_compute_target_http_proxy.redirect.id
}
