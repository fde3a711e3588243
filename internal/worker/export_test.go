package worker

var MemberFor = (*Worker).memberFor
