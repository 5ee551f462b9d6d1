# Changes the site in place, through each kind of write that the provider has.

resource "google_compute_backend_service" "web" {
  enable_cdn              = true
  custom_response_headers = ["X-Site: web"]
  log_config { enable = true }
}

resource "google_compute_url_map" "site" {
  host_rule {
    hosts        = ["*.example.com"]
    path_matcher = "all"
  }
  path_matcher {
    name            = "all"
    default_service = google_compute_backend_service.web.id
    route_rules {
      priority = 1
      match_rules { prefix_match = "/old/" }
      url_redirect {
        prefix_redirect        = "/new/"
        redirect_response_code = "MOVED_PERMANENTLY_DEFAULT"
      }
    }
    route_rules {
      priority = 2
      service  = google_compute_backend_service.web.id
      match_rules { prefix_match = "/api/" }
      header_action {
        request_headers_to_add {
          header_name  = "X-Api"
          header_value = "yes"
          replace      = false
        }
      }
      route_action {
        retry_policy {
          num_retries = 2
          per_try_timeout { seconds = 5 }
        }
      }
    }
  }
  test {
    host    = "d0.example.com"
    path    = "/api/cart"
    service = google_compute_backend_service.web.id
  }
}

resource "google_compute_ssl_policy" "site" {
  profile = "RESTRICTED"
}

resource "google_compute_target_https_proxy" "site" {
  quic_override = "ENABLE"
}

resource "google_compute_global_forwarding_rule" "https" {
  labels = { team = "web" }
}

resource "google_certificate_manager_certificate" "d0" {
  description = "The first domain"
}

resource "google_dns_managed_zone" "example" {
  dnssec_config { state = "on" }
}

resource "google_dns_record_set" "a0" {
  ttl = 60
}
