from django.urls import include, path
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from audits.api import (
    advisories,
    audits,
    baselines,
    deployments,
    evaluations,
    evidence,
    exposure,
    findings,
    heatmaps,
    sources,
    teams,
    verdicts,
    withdrawals,
)
from governance.content_policy import allows_inline_styles

_schema = SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer])
_reference = SpectacularSwaggerSplitView.as_view(url_name="api:schema", template_name="api_reference.html")
_DEPLOYMENT = "teams/<slug:team>/deployments/<slug:slug>/"

app_name = "api"
urlpatterns = [
    path("schema/", _schema, name="schema"),
    path("docs/", allows_inline_styles(_reference), name="docs"),
    path("catalog/", heatmaps.CatalogDetail.as_view(), name="catalog"),
    path("deployments/", deployments.DeploymentList.as_view(), name="deployments"),
    path(_DEPLOYMENT, deployments.DeploymentDetail.as_view(), name="deployment"),
    path("teams/", teams.TeamList.as_view(), name="teams"),
    path("teams/<slug:team>/", teams.TeamDetail.as_view(), name="team"),
    path(f"{_DEPLOYMENT}revisions/", teams.RevisionList.as_view(), name="revisions"),
    path(f"{_DEPLOYMENT}revisions/<int:number>/", teams.RevisionDetail.as_view(), name="revision"),
    path(f"{_DEPLOYMENT}verdict/", verdicts.DeploymentVerdict.as_view(), name="verdict"),
    path(f"{_DEPLOYMENT}probes/", evidence.ProbeReports.as_view(), name="probes"),
    path(f"{_DEPLOYMENT}withdrawal/", withdrawals.DeploymentWithdrawal.as_view(), name="deployment_withdrawal"),
    path(f"{_DEPLOYMENT}gone/", sources.DeploymentGone.as_view(), name="deployment_gone"),
    path("pushes/", sources.PushedList.as_view(), name="pushes"),
    path("repositories/", sources.RepositoryList.as_view(), name="repositories"),
    path("sources/", sources.SourceList.as_view(), name="sources"),
    path("sources/<slug:source>/", sources.SourceDetail.as_view(), name="source"),
    path("sources/<slug:source>/sync/", sources.SourceSync.as_view(), name="source_sync"),
    path("products/", verdicts.ProductList.as_view(), name="products"),
    path("products/<slug:product>/", verdicts.ProductDetail.as_view(), name="product"),
    path("evaluations/", evaluations.EvaluationList.as_view(), name="evaluations"),
    path("evaluations/<int:id>/", evaluations.EvaluationDetail.as_view(), name="evaluation"),
    path("evaluations/<int:id>/proposals/", evaluations.EvaluationProposals.as_view(), name="evaluation_proposals"),
    path("evaluations/<int:id>/withdrawal/", withdrawals.EvaluationWithdrawal.as_view(), name="evaluation_withdrawal"),
    path("questionnaire/", evaluations.Questionnaire.as_view(), name="questionnaire"),
    path("baselines/", baselines.BaselineList.as_view(), name="baselines"),
    path("baselines/<slug:baseline>/", baselines.BaselineDetail.as_view(), name="baseline"),
    path("findings/<int:id>/", findings.FindingDetail.as_view(), name="finding"),
    path("findings/<int:id>/closure/", findings.FailureClosure.as_view(), name="finding_closure"),
    path("acceptances/<int:id>/", findings.AcceptanceDetail.as_view(), name="acceptance"),
    path("evidence/", evidence.EvidenceList.as_view(), name="evidence_list"),
    path("evidence/<int:id>/", evidence.EvidenceDetail.as_view(), name="evidence"),
    path("evidence/<int:id>/review/", evidence.EvidenceReview.as_view(), name="evidence_review"),
    path("evidence/<int:id>/sharing/", evidence.EvidenceSharing.as_view(), name="evidence_sharing"),
    path("attachments/<int:id>/", evidence.AttachmentDownload.as_view(), name="attachment"),
    path("findings/", findings.FindingList.as_view(), name="findings"),
    path("acceptances/", findings.AcceptanceList.as_view(), name="acceptances"),
    path("acceptances/<int:id>/decision/", findings.AcceptanceDecision.as_view(), name="acceptance_decision"),
    path("exposure/", exposure.ExposureList.as_view(), name="exposure"),
    path("exports/exposure.csv", exposure.ExposureCsv.as_view(), name="export_exposure_csv"),
    path("software/", advisories.SoftwareList.as_view(), name="software"),
    path("audits/", audits.AuditList.as_view(), name="audits"),
    path("audits/<int:id>/", audits.AuditDetail.as_view(), name="audit"),
    path("events/", audits.EventList.as_view(), name="events"),
    path("", include("audits.api.exports")),
    path("audits/<int:id>/confirmation/", audits.Confirmation.as_view(), name="audit_confirmation"),
    path("audits/sign-offs/", audits.SignOffs.as_view(), name="audit_sign_offs"),
    path("next-steps/", heatmaps.NextSteps.as_view(), name="next_steps"),
    path("heatmaps/categories/", heatmaps.CategoryHeatmapView.as_view(), name="category_heatmap"),
    path("heatmaps/compositions/", heatmaps.CompositionHeatmapView.as_view(), name="composition_heatmap"),
]
