# A regional internal load balancer in front of a zonal endpoint group.

resource "google_compute_network" "main" {
  name                    = "main"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "apps" {
  name          = "apps"
  network       = google_compute_network.main.id
  ip_cidr_range = "10.1.0.0/24"
}

resource "google_compute_subnetwork" "proxies" {
  name          = "proxies"
  network       = google_compute_network.main.id
  ip_cidr_range = "10.2.0.0/23"
  purpose       = "REGIONAL_MANAGED_PROXY"
  role          = "ACTIVE"
}

resource "google_compute_network_endpoint_group" "app" {
  name         = "app"
  zone         = "us-central1-a"
  network      = google_compute_network.main.id
  subnetwork   = google_compute_subnetwork.apps.id
  default_port = 8080
}

resource "google_compute_region_health_check" "app" {
  name = "app"
  http_health_check { port_specification = "USE_SERVING_PORT" }
}

resource "google_compute_region_backend_service" "app" {
  name                  = "app"
  load_balancing_scheme = "INTERNAL_MANAGED"
  protocol              = "HTTP"
  health_checks         = [google_compute_region_health_check.app.id]
  backend {
    group                 = google_compute_network_endpoint_group.app.self_link
    balancing_mode        = "RATE"
    max_rate_per_endpoint = 100
    capacity_scaler       = 1
  }
}

resource "google_compute_region_url_map" "app" {
  name            = "app"
  default_service = google_compute_region_backend_service.app.id
}

resource "google_certificate_manager_dns_authorization" "app" {
  name     = "app"
  location = "us-central1"
  domain   = "app.example.net"
}

resource "google_certificate_manager_certificate" "app" {
  name     = "app"
  location = "us-central1"
  managed {
    domains            = ["app.example.net"]
    dns_authorizations = [google_certificate_manager_dns_authorization.app.id]
  }
}

resource "google_compute_region_ssl_policy" "app" {
  name    = "app"
  profile = "MODERN"
}

resource "google_compute_region_target_https_proxy" "app" {
  name                             = "app"
  url_map                          = google_compute_region_url_map.app.id
  ssl_policy                       = google_compute_region_ssl_policy.app.id
  certificate_manager_certificates = [google_certificate_manager_certificate.app.id]
}

resource "google_compute_address" "app" {
  name         = "app"
  address_type = "INTERNAL"
  purpose      = "SHARED_LOADBALANCER_VIP"
  subnetwork   = google_compute_subnetwork.apps.id
}

resource "google_compute_forwarding_rule" "app" {
  name                  = "app"
  load_balancing_scheme = "INTERNAL_MANAGED"
  ip_address            = google_compute_address.app.id
  port_range            = "443"
  subnetwork            = google_compute_subnetwork.apps.id
  target                = google_compute_region_target_https_proxy.app.id
  depends_on            = [google_compute_subnetwork.proxies]
}
