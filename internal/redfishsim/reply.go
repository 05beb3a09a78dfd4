package redfishsim

import (
	"encoding/json"
	"maps"
	"net/http"
)

// object is loose because the quirks break the schema on purpose.
type object map[string]any

type reply struct {
	status int
	header http.Header
	body   object
}

func (r reply) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.Header().Set("OData-Version", "4.0")
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // fails only if the client has gone
}

func ok(body object) reply { return reply{status: http.StatusOK, body: body} }

func refuse(status int, messageID, message string) reply {
	return reply{status: status, body: object{"error": object{
		"code":                  "Base.1.4.GeneralError",
		"message":               "See ExtendedInfo.",
		"@Message.ExtendedInfo": []object{{"MessageId": messageID, "Message": message}},
	}}}
}

func badRequest(messageID, message string) reply {
	return refuse(http.StatusBadRequest, messageID, message)
}

func notFound(r *http.Request) reply {
	return refuse(http.StatusNotFound, "Base.1.4.ResourceMissingAtURI", "There is no "+r.Method+" for "+r.URL.Path+".")
}

func link(path string) object { return object{"@odata.id": path} }

func collection(path, kind string, members []string) reply {
	links := []object{}
	for _, member := range members {
		links = append(links, link(path+"/"+member))
	}
	return ok(object{
		"@odata.id": path, "@odata.type": "#" + kind + "Collection." + kind + "Collection", "Name": kind + " Collection",
		"Members": links, "Members@odata.count": len(links),
	})
}
