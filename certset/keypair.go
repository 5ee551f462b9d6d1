package certset

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/lists"
)

const maxChain = 5

// Chain is a parsed certificate chain.
type Chain struct {
	// ID is equal for two chains that hold the same certificates, however their PEM is laid out.
	ID string
	// PEM holds the certificates alone, without anything else that was in their file.
	PEM                 string
	Names               []string
	NotBefore, NotAfter time.Time
	Key                 string // such as RSA-2048 or P-256
}

// ParseChain reads the certificates in PEM text, leaf first.
func ParseChain(text string) (Chain, error) {
	var blocks []*pem.Block
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			blocks = append(blocks, &pem.Block{Type: block.Type, Bytes: block.Bytes})
		}
	}
	if len(blocks) == 0 || len(blocks) > maxChain {
		return Chain{}, fmt.Errorf("a chain holds 1 to %d PEM certificates, and this has %d", maxChain, len(blocks))
	}
	leaf, err := x509.ParseCertificate(blocks[0].Bytes)
	if err != nil {
		return Chain{}, err
	}
	chain := Chain{NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter, Key: keyType(leaf)}
	for _, block := range blocks {
		chain.PEM += string(pem.EncodeToMemory(block))
	}
	sum := sha256.Sum256([]byte(chain.PEM))
	chain.ID = hex.EncodeToString(sum[:])
	if len(leaf.DNSNames) > 0 {
		chain.Names = lists.Distinct(lists.Map(leaf.DNSNames, strings.ToLower))
	}
	return chain, nil
}

// ParseKeyPair is like [ParseChain], and also checks that the key is the leaf's and
// that the leaf has names. Its errors never quote the key.
func ParseKeyPair(chainPEM, keyPEM string) (Chain, error) {
	chain, err := ParseChain(chainPEM)
	if err != nil {
		return Chain{}, err
	}
	if _, err := tls.X509KeyPair([]byte(chain.PEM), []byte(keyPEM)); err != nil {
		return Chain{}, fmt.Errorf("the key must be unencrypted PEM and match the first certificate: %w", err)
	}
	if len(chain.Names) == 0 {
		return Chain{}, errors.New("the first certificate has no DNS names, so no client would accept it")
	}
	return chain, nil
}

func keyType(leaf *x509.Certificate) string {
	switch key := leaf.PublicKey.(type) {
	case *rsa.PublicKey:
		return fmt.Sprintf("RSA-%d", key.N.BitLen())
	case *ecdsa.PublicKey:
		return key.Params().Name
	}
	return leaf.PublicKeyAlgorithm.String()
}
